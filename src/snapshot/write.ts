import { type Bytes, encodeJson } from '../common/bytes.js'
import { packStrings } from '../common/string-table.js'
import { indexKeywords } from '../ranking/keyword-index.js'
import { learn, type Queries } from '../ranking/learning.js'
import { indexNames } from '../ranking/names.js'
import { priorsOf } from '../ranking/prior.js'
import type { ToolText } from '../ranking/tool-text.js'
import { packVectors, type Quantized } from '../ranking/vectors.js'
import { qualifiedName } from '../tool/name.js'
import type { Profile } from '../tool/profile.js'
import { cardOf, type NamedTool } from '../tool/tool.js'
import { encodeSnapshot } from './format.js'

export interface SnapshotInput {
  model: string
  /** In the order of their names. `texts` and `vectors` follow the same order. */
  tools: readonly NamedTool[]
  texts: readonly ToolText[]
  vectors: readonly Quantized[]
  profiles: ReadonlyMap<string, Profile>
  /** By tool number. */
  usage: ReadonlyMap<number, Queries>
}

/** The same input always gives the same bytes. */
export function writeSnapshot({
  model,
  tools,
  texts,
  vectors,
  profiles,
  usage,
}: SnapshotInput): Bytes {
  const dimensions = vectors[0]?.values.length ?? 0
  const spellings = tools.map((tool, i) => [
    tool.name,
    tool.originalName,
    qualifiedName(tool),
    texts[i]!.name,
  ])
  const learnt = learn({ vectors: [...vectors], priors: priorsOf(texts, vectors) }, usage)
  const header = {
    model,
    dimensions,
    toolCount: tools.length,
    restricted: tools.some((tool) => tool.system || tool.scopes?.length),
    scopes: [...new Set(tools.flatMap(({ scopes = [] }) => scopes))].sort(),
    profiles: [...profiles],
  }
  return encodeSnapshot(header, {
    vectors: packVectors(learnt.vectors, dimensions),
    priors: learnt.priors,
    keywords: indexKeywords(texts),
    names: indexNames(spellings),
    definitions: packStrings(tools.map((tool) => JSON.stringify(tool))),
    cards: encodeJson(tools.map(cardOf)),
  })
}
