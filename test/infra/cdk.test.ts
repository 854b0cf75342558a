import { execFile } from 'node:child_process'
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, it } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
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

const NEEDED = ['index.mjs', 'libonnxruntime.so.1', 'model_quantized.onnx', 'tokenizer.json']

describe('cdk synth', () => {
  it('works in the checkout with no context given', async () => {
    // Other tests are using the build that cdk.json would replace.
    const output = await cdkSynth(CHECKOUT, '--build', 'echo')
    expect(mountedFiles(output, 'Toolsift')).toEqual(expect.arrayContaining(NEEDED))
  })

  it('works in a CommonJS project that has only the published files and their dependencies', async () => {
    const project = folderWith({
      'toolsift.yaml': 'sources: { mail: { path: mail.json } }',
      'mail.json': [{ name: 'send', description: 'Send an email.' }],
      'cdk.json': { app: 'node app.cjs' },
      'app.cjs': `const { App, Stack } = require('aws-cdk-lib')
        const { ToolSearchApi } = require('toolsift/cdk')
        new ToolSearchApi(new Stack(new App(), 'Theirs'), 'Tools', { upstashParameter: '/db' })`,
    })
    for (const path of ['package.json', ...manifest.files])
      cpSync(join(CHECKOUT, path), join(project, 'node_modules/toolsift', path), {
        recursive: true,
      })
    for (const name of [...Object.keys(manifest.dependencies), 'aws-cdk-lib', 'constructs']) {
      const link = join(project, 'node_modules', name)
      mkdirSync(dirname(link), { recursive: true })
      symlinkSync(join(CHECKOUT, 'node_modules', name), link, 'junction')
    }
    expect(mountedFiles(await cdkSynth(project), 'Theirs')).toEqual(expect.arrayContaining(NEEDED))
  })
})
