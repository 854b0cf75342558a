import { readdirSync, readFileSync } from 'node:fs'
import { join, parse } from 'node:path'
import { stringAt } from '../../src/common/string-table.js'
import type { Embedder, Tool } from '../../src/index.js'
import type { Labelled } from './datasets.js'
import { ROOT } from './paths.js'

const PHRASEBOOK = join(ROOT, 'models/phrasebook')
const HELD_OUT = readFileSync(join(ROOT, 'models/train/held-out.txt'), 'utf8').split('\n')
/** So that catalogs come in several sizes, as real ones do. */
const SERVICES_PER_CATALOG = [1, 2, 4, 8]

const isHeldOut = (key: string) => HELD_OUT.includes(key) || HELD_OUT.includes(key.split('/')[1]!)

/** The part of the phrasebook that training never saw, as catalogs with labelled queries. */
export function heldOutSets(): { tools: Tool[]; queries: Labelled[] }[] {
  const services = new Map<string, (Tool & { requests: string[] })[]>()
  for (const file of readdirSync(PHRASEBOOK).filter((name) => name.endsWith('.txt'))) {
    for (const entry of `\n${readFileSync(join(PHRASEBOOK, file), 'utf8')}`
      .split('\n# ')
      .slice(1)) {
      const [head, ...requests] = entry.trim().split('\n')
      const [source, name, description, taken = ''] = head!.split('|').map((part) => part.trim())
      const key = `${parse(file).name}/${source}`
      if (!isHeldOut(key)) continue
      const names = taken.match(/[^,\s]+/g) ?? []
      const inputSchema = {
        type: 'object',
        properties: Object.fromEntries(names.map((it) => [it, {}])),
        required: names.slice(0, 2),
      }
      services.set(key, [
        ...(services.get(key) ?? []),
        { source, name: name!, description: description!, inputSchema, requests },
      ])
    }
  }
  // By name, which mixes the subjects. Two accounts of one service never share a catalog.
  const left = [...services.values()].sort(([a], [b]) => a!.source!.localeCompare(b!.source!))
  const sets: ReturnType<typeof heldOutSets> = []
  while (left.length > 0) {
    const tools = left.shift()!
    for (
      let more = SERVICES_PER_CATALOG[sets.length % SERVICES_PER_CATALOG.length]!;
      --more > 0;
    ) {
      const next = left.findLastIndex(([it]) => !tools.some(({ source }) => source === it!.source))
      if (next >= 0) tools.push(...left.splice(next, 1)[0]!)
    }
    sets.push({
      tools: tools.map(({ requests, ...tool }) => tool),
      queries: tools.flatMap(({ source, name, requests }) =>
        requests.map((query) => ({ query, tools: [`${source}__${name}`] })),
      ),
    })
  }
  return sets
}

/** The model, with the held-out tools blanked in its phrasebook, so that none borrows its own requests. */
export async function withoutHeldOut(model: Embedder): Promise<Embedder> {
  const phrasebook = await model.phrasebook!()
  const { dimensions, tokens, rows } = phrasebook
  for (let row = 0; row < rows.length / dimensions / 2; row++) {
    if (isHeldOut(stringAt(tokens, row).split(' ')[0]!))
      rows.fill(0, row * dimensions, (row + 1) * dimensions)
  }
  return { ...model, weights: `${model.weights} held out`, phrasebook: async () => phrasebook }
}
