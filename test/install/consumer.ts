import manifest from '../../package.json' with { type: 'json' }

export const ENTRY_POINTS = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => `toolsift${path.slice(1)}`)

const FOR_PEERS = ['ai-sdk', 'anthropic', 'openai', 'cdk'].map((name) => `toolsift/${name}`)
export const WITHOUT_PEERS = ENTRY_POINTS.filter((name) => !FOR_PEERS.includes(name))

/** A user's compiler options. */
export const STRICT = {
  module: 'nodenext',
  target: 'es2023',
  types: ['node'],
  strict: true,
  noEmit: true,
}

/** A strict project that imports the entry points, and checks their declarations too. */
export const typedProject = (entryPoints: string[]) => ({
  'tsconfig.json': {
    compilerOptions: {
      ...STRICT,
      noUncheckedIndexedAccess: true,
      exactOptionalPropertyTypes: true,
    },
    files: ['typed.mts'],
  },
  'typed.mts': `${entryPoints.map((name, i) => `export * as entry${i} from '${name}'`).join('\n')}
    import { createToolSearch } from 'toolsift'
    const { tools } = await (await createToolSearch({ catalog: 'tools' })).search({ query: 'refund' })
    // @ts-expect-error A name is text, unless the types were lost on the way.
    export const name: number = tools[0]!.name`,
})

export const CONSUMER = {
  'tools/billing.json': [{ name: 'refund', description: 'Refund a card payment.' }],
  'tools/mail.json': [{ name: 'send', description: 'Send an email.' }],
  // Prints the add-ons that were loaded once the given modules had been imported, and had searched.
  'native.mjs': `const loaded = []
    const { dlopen } = process
    process.dlopen = (module, path) => (loaded.push(path), dlopen(module, path))
    for (const name of process.argv.slice(2)) {
      const search = await (await import(name)).createToolSearch?.({ catalog: 'tools' })
      await search?.search({ query: 'refund a payment' }).finally(() => search.close())
    }
    console.log(loaded.join())`,
  'toolsift.yaml': 'sources: { mail: { path: tools/mail.json } }',
  'app.cjs': `const { App, Stack } = require('aws-cdk-lib')
    const { ToolSearchApi } = require('toolsift/cdk')
    const app = new App({ outdir: 'cdk.out' })
    new ToolSearchApi(new Stack(app, 'Theirs'), 'Api', { upstashParameter: '/db' })
    app.synth()`,
}
