import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { afterAll } from 'vitest'

const root = mkdtempSync(join(tmpdir(), 'toolsift-test-'))
afterAll(() => rmSync(root, { recursive: true, force: true }))

export const EXAMPLE_CATALOG = join(import.meta.dirname, '../../examples/catalog')
export const EXAMPLE_QUERIES = join(import.meta.dirname, '../../examples/queries.jsonl')

/** A new folder holding the given files. Content that is not text or bytes is written as JSON. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(root, 'case-'))
  writeFiles(folder, files)
  return folder
}

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name)
    const isRaw = typeof content === 'string' || content instanceof Uint8Array
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, isRaw ? content : JSON.stringify(content, undefined, 2))
  }
}
