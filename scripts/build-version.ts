import { readFile, writeFile } from 'node:fs/promises'
import { hashInputs } from './hash-inputs.js'

const { version } = JSON.parse(await readFile('package.json', 'utf8'))

await writeFile(
  'src/common/version.generated.ts',
  `// Written by scripts/build-version.ts.
export const VERSION: string = '${version}'
/** Changes with any change to the code, so that a cached snapshot never outlives what made it. */
export const BUILD: string = '${hashInputs().slice(0, 16)}'
`,
)
