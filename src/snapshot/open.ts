import { lazy } from '../common/async.js'
import { type Bytes, decodeJson } from '../common/bytes.js'
import { stringAt } from '../common/string-table.js'
import type { RankingIndex } from '../ranking/score.js'
import { createSpeller, type Speller } from '../ranking/spelling.js'
import { createScanner, vectorAt } from '../ranking/vectors.js'
import type { Profile } from '../tool/profile.js'
import type { NamedTool, ToolCard } from '../tool/tool.js'
import { decodeSnapshot, type SnapshotHeader } from './format.js'

/** An open snapshot. Tools are numbered in the order of their names. */
export interface Snapshot extends Omit<SnapshotHeader, 'profiles'>, RankingIndex {
  id: string
  profiles: ReadonlyMap<string, Profile>
  spell: Speller
  /** Decodes a fresh copy, which the caller may change. */
  tool(number: number): NamedTool
  /** A tool as it is stored. */
  json(number: number): string
  /** A tool's unit vector. */
  vector(number: number): Float32Array
  /** Every tool's card, decoded on first use. */
  cards(): readonly ToolCard[]
}

/** Parses only the header; the rest stays in `bytes` until it is needed. */
export function openSnapshot(id: string, bytes: Bytes): Snapshot {
  const { header, vectors, priors, keywords, names, definitions, cards, tuned } =
    decodeSnapshot(bytes)
  const scanner = lazy(() => createScanner(vectors))
  return {
    ...header,
    id,
    profiles: new Map(header.profiles),
    keywords,
    names,
    priors,
    tuned,
    spell: createSpeller(keywords.spellings),
    scan: (query, list) => scanner()(query, list),
    tool: (number) => JSON.parse(stringAt(definitions, number)),
    json: (number) => stringAt(definitions, number),
    vector: (number) => vectorAt(vectors, number, header.dimensions),
    cards: lazy(() => decodeJson(cards) as ToolCard[]),
  }
}

export function allTools(snapshot: Snapshot): NamedTool[] {
  return Array.from({ length: snapshot.toolCount }, (_, number) => snapshot.tool(number))
}
