import { execSync, spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { buildSync } from 'esbuild'
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import { filesIn } from '../deploy/folder.js'
import { withoutAws } from '../deploy/no-aws.js'
import { startWorker } from '../edge/workerd.js'
import { eventually } from '../support/cli.js'
import { folderWith, writeFiles } from '../support/files.js'
import { CONSUMER, ENTRY_POINTS, typedProject, WITHOUT_PEERS } from './consumer.js'
import { CHECKOUT, install, run, userEnvironment } from './project.js'

async function tarball() {
  const folder = folderWith()
  await run(`npm pack --pack-destination '${folder}'`, CHECKOUT)
  return filesIn(folder)[0]
}
/** Installs the last commit, without changes made since. */
const gitUrl = async () => `git+${pathToFileURL(CHECKOUT)}`

const npm = String(execSync('npm --version', { env: userEnvironment() })).trim()

describe.each([
  ['a tarball', tarball],
  ['a git URL', gitUrl],
])(`installed from %s, on Node ${process.versions.node} with npm ${npm}`, (_, source) => {
  let project: string
  const inProject = (line, env) => run(line, project, env)
  const add = (names) =>
    inProject(
      `npm install --ignore-scripts ${names.map((it) => `'${it}@${manifest.devDependencies[it]}'`).join(' ')}`,
    )

  /** The compiler's errors, apart from those within other packages' declarations. */
  async function typeErrors(entryPoints) {
    writeFiles(project, typedProject(entryPoints))
    const output = await inProject('node_modules/.bin/tsc --pretty false 2>&1 || true')
    return output.split('\n').filter((line) => /^(?!node_modules\/(?!toolsift\/))\S/.test(line))
  }

  beforeAll(async () => {
    project = await install(await source())
    writeFiles(project, CONSUMER)
  })

  it('searches a catalog from the command line', async () => {
    const reply = await inProject(
      'npx --no toolsift search "give my money back" -c tools --no-config --json',
    )
    expect(JSON.parse(reply).tools[0].name).toBe('billing__refund')
    expect(JSON.parse(reply).degraded).toBeUndefined()
  })

  it('serves the console', async () => {
    const options = { cwd: project, env: userEnvironment() }
    const server = spawn('node_modules/.bin/toolsift', ['serve', '--port', '0'], options)
    onTestFinished(() => server.kill())
    let output = ''
    server.stdout.on('data', (text) => {
      output += text
    })
    const [url] = await eventually(() => output.match(/http:\/\/[\d.]+:\d+/).slice())
    expect(await (await fetch(url)).text()).toMatch(
      /<title>toolsift<.*<script type="module">.{999}/s,
    )
  })

  it('writes a Worker that starts', async () => {
    await inProject('npx --no-install toolsift worker edge')
    const worker = await startWorker(join(project, 'edge/dist'))
    const reply = await fetch(`${worker.url}/healthz`)
      .then((it) => it.text())
      .finally(worker.stop)
    expect(reply).toContain('UPSTASH_REDIS_REST_URL')
  })

  it('loads native code only to run the model', async () => {
    const light = WITHOUT_PEERS.filter((name) => name !== 'toolsift')
    expect(await inProject(`node native.mjs ${light.join(' ')}`)).toBe('')
    expect(await inProject('node native.mjs toolsift')).toContain('onnxruntime_binding.node')
  })

  it('bundles the client for a browser in under 5 kB', () => {
    const { outputFiles } = buildSync({
      stdin: { contents: "export * from 'toolsift/client'", resolveDir: project },
      bundle: true,
      minify: true,
      format: 'esm',
      write: false,
    })
    expect(outputFiles[0].text).toContain('createClient')
    expect(outputFiles[0].contents.length).toBeLessThan(5000)
  })

  it('type-checks without the optional peers', async () => {
    await add(['typescript', '@types/node'])
    expect(await typeErrors(WITHOUT_PEERS)).toEqual([])
  })

  describe('with the optional peers', () => {
    // Only hooks need esbuild.
    beforeAll(() => add(Object.keys(manifest.peerDependencies).filter((it) => it !== 'esbuild')))

    it('imports and type-checks every entry point', async () => {
      await inProject(`node native.mjs ${ENTRY_POINTS.join(' ')}`)
      expect(await typeErrors(ENTRY_POINTS)).toEqual([])
    })

    it('synthesises the construct from CommonJS, with its functions and layer', async () => {
      await inProject('node app.cjs', await withoutAws())
      const output = join(project, 'cdk.out')
      const { Resources } = JSON.parse(readFileSync(join(output, 'Theirs.template.json'), 'utf8'))
      const [layer, ...functions] = Object.values(Resources)
        .flatMap(({ Properties }) => (Properties?.Content ?? Properties?.Code)?.S3Key ?? [])
        .map((key) =>
          filesIn(join(output, `asset.${basename(key, '.zip')}`)).map((it) => basename(it)),
        )
      expect(layer).toEqual(expect.arrayContaining(['libonnxruntime.so.1', 'model.onnx']))
      expect(functions).toEqual(Array(2).fill(expect.arrayContaining(['index.mjs'])))
    })
  })
})
