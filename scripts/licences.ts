import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Metafile } from 'esbuild'

/** The licence of each package whose code is in a bundle. */
export function licencesOf({ outputs }: Metafile): string {
  const folders = Object.values(outputs)
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0)
    .flatMap(([path]) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [])
  return [...new Set(folders.map(licenceOf))].sort().join(`\n\n${'='.repeat(80)}\n\n`)
}

function licenceOf(folder: string): string {
  const read = (file: string) => readFileSync(join(folder, file), 'utf8').trim()
  const { name, version, license, author } = JSON.parse(read('package.json'))
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .map(read)
  const credit = author ? `, by ${author.name ?? author}` : ''
  return [`${name} ${version} (${license})${credit}`, ...texts].join('\n\n')
}
