import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, it } from 'vitest'
import { filesIn } from '../deploy/folder.js'
import { withoutAws } from '../deploy/no-aws.js'
import { folderWith } from '../support/files.js'

const CHECKOUT = join(import.meta.dirname, '../..')

async function cdkSynth(cwd, ...args) {
  const output = folderWith()
  const cdk = join(CHECKOUT, 'node_modules/aws-cdk/bin/cdk')
  const flags = ['--no-notices', '--quiet', '--output', output, ...args]
  await promisify(execFile)(process.execPath, [cdk, 'synth', ...flags], {
    cwd,
    env: await withoutAws(),
  })
  return output
}

/** The files that `sam local` would mount, which it finds through the template's metadata. */
function mountedFiles(output, stack) {
  const { Resources } = JSON.parse(readFileSync(join(output, `${stack}.template.json`), 'utf8'))
  return Object.values(Resources)
    .flatMap(({ Metadata }) => Metadata?.['aws:asset:path'] ?? [])
    .flatMap((path) => filesIn(join(output, path)))
    .map((path) => path.split(/[\\/]/).at(-1))
}

const NEEDED = ['index.mjs', 'libonnxruntime.so.1', 'model.onnx', 'tokenizer.json']

describe('cdk synth', () => {
  it('works in the checkout with no context given', async () => {
    // Other tests are using the build that cdk.json would replace.
    const output = await cdkSynth(CHECKOUT, '--build', 'echo')
    expect(mountedFiles(output, 'Toolsift')).toEqual(expect.arrayContaining(NEEDED))
  })
})
