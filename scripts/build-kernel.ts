import { readFile, writeFile } from 'node:fs/promises'
import asc from 'assemblyscript/asc'

const source = await readFile('src/ranking/kernel/scan.ts', 'utf8')
const { error, stderr, binary } = await asc.compileString(source, {
  optimizeLevel: 3,
  runtime: 'stub',
  enable: ['simd'],
  importMemory: true,
})
if (error || !binary) throw new Error(`The scan kernel does not compile:\n${stderr}`)

await writeFile(
  'src/ranking/kernel.generated.ts',
  `// Compiled from kernel/scan.ts by scripts/build-kernel.ts.
export const KERNEL = new Uint8Array([${binary.join(',')}])
`,
)
