// What most projects write by hand: transformers.js, and a cosine scan in JavaScript.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { deserialize, serialize } from 'node:v8'
import { textOf } from './model.js'

export { openModel } from './model.js'

export async function open({ folder, restore, limit, readTools, embedTools, embedQueries }) {
  const file = join(folder, 'scan.bin')
  const tools = readTools()
  // Sliced, so that a copy of a tool has a row of its own to be read.
  const rows = restore
    ? deserialize(readFileSync(file))
    : (await embedTools(tools.map(textOf))).map((vector) => vector.slice())
  return {
    async search(query) {
      const [vector] = await embedQueries([query])
      const scored = rows.map((row, i) => ({ name: tools[i].name, score: dot(row, vector) }))
      const best = scored.sort((a, b) => b.score - a.score).slice(0, limit)
      return best.map(({ name }) => name)
    },
    save: () => writeFileSync(file, serialize(rows)),
  }
}

function dot(a, b) {
  let sum = 0
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i]
  return sum
}
