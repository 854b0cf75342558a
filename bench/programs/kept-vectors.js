import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { deserialize, serialize } from 'node:v8'

/** What `catalogOf` adds to the name and source of a copy. */
const COPY_MARK = /(?:^|[ _])zq[a-z]{2}(?![a-z])/g

/**
 * Puts a file of vectors, by text, in front of `embed`. A copy of a tool gets the vector of its
 * text without the mark, so a catalog of any size costs only the real tools' inference.
 */
export function keepVectors(file, embed) {
  const known = existsSync(file) ? deserialize(readFileSync(file)) : new Map()
  const knownBefore = known.size
  return {
    async embed(texts) {
      const originals = texts.map((text) => text.replace(COPY_MARK, '').trim())
      for (const text of originals) if (!known.has(text)) known.set(text, (await embed([text]))[0])
      return originals.map((text) => known.get(text))
    },
    /** Saves what is new, and frees the memory. */
    close() {
      if (known.size > knownBefore) {
        mkdirSync(dirname(file), { recursive: true })
        writeFileSync(`${file}.${process.pid}`, serialize(known))
        renameSync(`${file}.${process.pid}`, file)
      }
      known.clear()
    },
  }
}
