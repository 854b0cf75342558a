import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

export const CHECKOUT = join(import.meta.dirname, '../..')
const FENCED = /^ *```(\w*).*\n([\s\S]*?)^ *```$/gm

export function readPage(path: string) {
  const text = readFileSync(join(CHECKOUT, path), 'utf8')
  const blocks = [...text.matchAll(FENCED)].map(({ 1: language, 2: code, index }) => ({
    language,
    code,
    /** Of the opening fence. */
    line: text.slice(0, index).split('\n').length,
  }))
  return { path, blocks, prose: text.replace(FENCED, '') }
}

export const PAGES = ['.', 'docs']
  .flatMap((folder) => readdirSync(join(CHECKOUT, folder)).map((name) => join(folder, name)))
  .filter((path) => path.endsWith('.md'))
  .map(readPage)
