import { createHash } from 'node:crypto'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'

const FOLDERS = ['functions', 'infra', 'layers', 'models/default', 'scripts', 'src']
const FILES = ['package.json', 'package-lock.json', 'tsconfig.json', 'tsconfig.build.json']

/** Changes whenever anything that the build reads does. */
export function hashInputs(): string {
  const paths = FOLDERS.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)),
  )
  const hash = createHash('sha256')
  for (const path of [...FILES, ...paths.sort()]) {
    if (!path.endsWith('.generated.ts') && statSync(path, { throwIfNoEntry: false })?.isFile())
      hash.update(`${path}\0`).update(readFileSync(path))
  }
  return hash.digest('hex')
}
