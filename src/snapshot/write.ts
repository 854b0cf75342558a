import { type Bytes, encodeJson } from '../common/bytes.js'
import { packStrings } from '../common/string-table.js'
import type { Phrasebook } from '../ranking/borrowing.js'
import { borrow } from '../ranking/borrowing.js'
import { indexKeywords } from '../ranking/keyword-index.js'
import { learn, type Queries } from '../ranking/learning.js'
import { indexNames } from '../ranking/names.js'
import { priorsOf } from '../ranking/prior.js'
import type { ToolText } from '../ranking/tool-text.js'
import { keywordFields } from '../ranking/tool-text.js'
import { packVectors, type Quantized } from '../ranking/vectors.js'
import { qualifiedName } from '../tool/name.js'
import type { Profile } from '../tool/profile.js'
import { cardOf, type NamedTool } from '../tool/tool.js'
import type { SnapshotHeader } from './format.js'
import { encodeSnapshot } from './format.js'

export interface SnapshotInput {
  model: string
  /** In the order of their names. `texts` and `vectors` follow the same order. */
  tools: readonly NamedTool[]
  texts: readonly ToolText[]
  vectors: readonly Quantized[]
  profiles: ReadonlyMap<string, Profile>
  instructions?: SnapshotHeader['instructions']
  /** By tool number. */
  usage: ReadonlyMap<number, Queries>
  /** Given by toolsift's own model alone: its phrasebook, and each tool's nearest tools there. */
  borrowing?: { phrasebook: Phrasebook; lenders: number[][] }
}

/** The same input always gives the same bytes. */
export function writeSnapshot({
  model,
  tools,
  texts,
  vectors,
  profiles,
  instructions,
  usage,
  borrowing,
}: SnapshotInput): Bytes {
  const dimensions = vectors[0]?.values.length ?? 0
  const spellings = tools.map((tool, i) => spellingsOf(tool, texts[i]!))
  const lent = borrowing && borrow(vectors, borrowing.lenders, borrowing.phrasebook)
  const priors = priorsOf(
    texts,
    vectors,
    lent !== undefined,
    tools.map(({ scopes = [] }) => scopes.join()),
  )
  const learnt = learn({ vectors: lent?.vectors ?? [...vectors], priors }, usage)
  const header = {
    model,
    dimensions,
    toolCount: tools.length,
    restricted: tools.some((tool) => tool.system || tool.scopes?.length),
    scopes: [...new Set(tools.flatMap(({ scopes = [] }) => scopes))].sort(),
    profiles: [...profiles],
    instructions: instructions?.length ? instructions : undefined,
    isTuned: lent && (true as const),
  }
  return encodeSnapshot(header, {
    vectors: packVectors(learnt.vectors, dimensions),
    priors: learnt.priors,
    keywords: indexKeywords(texts.map(keywordFields)),
    names: indexNames(spellings),
    definitions: packStrings(tools.map((tool) => JSON.stringify(tool))),
    cards: encodeJson(tools.map(cardOf)),
    ...(lent && {
      tuned: {
        ...lent.borrowed,
        harm: Uint8Array.from(texts, ({ harm }) => harm),
      },
    }),
  })
}

/** Every way to write a tool's name. */
export const spellingsOf = (tool: NamedTool, text: ToolText) => [
  tool.name,
  tool.originalName,
  qualifiedName(tool),
  text.name,
]
