import { LIMITS } from '../common/limits.js'
import { findString, packStrings, type StringTable } from '../common/string-table.js'
import { numberIn, sortNumbered } from './keyword-index.js'
import { groupPostings, isListed, type Postings, postingsAt } from './postings.js'
import { runsOf } from './words.js'

/** What separates names in a list. */
const LIST_BREAK = /[,;|\n]|\s(?:and|or|then|[&+])\s/i
const WORD_BREAK = /[\s,;|]+/
/** A word that only code would have: `get_user`, `users.list`, `getUser`. */
const LOOKS_LIKE_CODE = /[\p{L}\p{N}](?:_+|\.)[\p{L}\p{N}]|\p{Ll}\p{Lu}/u
/** Unlike `iPhone` or `node.js`. */
const SURELY_A_NAME = /[\p{L}\p{N}]_+[\p{L}\p{N}]|^\p{Ll}{2,}\p{Lu}\p{Ll}/u
const ONE_WORD = /^[\p{L}\p{N}_./:-]{1,128}$/u
const QUOTES = /[`"'[\]]/g
const LONGEST_NAME = 512

/** A name's key, which is the same in every case and separator style. */
function keyOf(name: string): string {
  return (runsOf(name).join('') || name.trim()).toLowerCase()
}

/** Each tool under all its spellings, loosely and, after a `=`, exactly. */
export interface NameIndex {
  keys: StringTable
  byKey: Postings
}

export function indexNames(spellings: readonly (readonly string[])[]): NameIndex {
  const numbers = new Map<string, number>()
  const met: number[] = []
  const tools: number[] = []
  for (const [tool, names] of spellings.entries()) {
    for (const name of new Set(names)) {
      met.push(numberIn(numbers, keyOf(name)), numberIn(numbers, `=${name}`))
      tools.push(tool, tool)
    }
  }
  const { sorted, placeOf } = sortNumbered(numbers)
  const lists = met.map((number) => placeOf[number]!)
  return { keys: packStrings(sorted), byKey: groupPostings(lists, tools, sorted.length).postings }
}

/** The tools that go by exactly this name. */
export function toolsCalled({ keys, byKey }: NameIndex, name: string): Uint32Array {
  return postingsAt(byKey, findString(keys, `=${name}`))
}

/** The listed tools that go by a name: exactly if any do, or else in any case or separator style. */
export function toolsNamed(names: NameIndex, text: string, list: Uint32Array): number[] {
  if (text.length > LONGEST_NAME) return []
  const listed = (tools: Uint32Array) => [...tools].filter((tool) => isListed(list, tool))
  const name = text.trim()
  // `C#` must reach `c#` before its letters reach `c`.
  for (const key of [`=${name}`, `=${name.toLowerCase()}`, keyOf(name)]) {
    const tools = listed(postingsAt(names.byKey, findString(names.keys, key)))
    if (tools.length > 0) return tools
  }
  return []
}

/** How Claude's own tool search asks for tools by name. */
const SELECT = /^\s*select:/i

const piecesOf = (query: string, between: RegExp) => [
  ...new Set(
    query
      .split(between)
      .map((text) => text.trim())
      .filter(Boolean),
  ),
]

/**
 * If a query is nothing but names, the listed tools that go by each, and the names that none does.
 * An unknown word counts as a name only after `select:`, if it is written as one, or in a list beside one that is.
 */
export function namesListedIn(
  names: NameIndex,
  given: string,
  list: Uint32Array,
): { named: number[][]; unknown: string[] } | undefined {
  const isSelect = SELECT.test(given)
  const query = given.replace(/(^|[\s,])select:/gi, '$1').replace(QUOTES, '')
  function read(pieces: string[], isList = false) {
    const areNames = isSelect || (isList && pieces.some((it) => SURELY_A_NAME.test(it)))
    const isName = (piece: string) =>
      ONE_WORD.test(piece) && (areNames || SURELY_A_NAME.test(piece))
    if (pieces.length === 0 || pieces.length > LIMITS.names) return undefined
    const [named, unknown]: [number[][], string[]] = [[], []]
    for (const piece of pieces) {
      const tools = toolsNamed(names, piece, list)
      if (tools.length > 0) named.push(tools)
      else if (isName(piece)) unknown.push(piece)
      else return undefined
    }
    return { named, unknown }
  }
  // "create issue" is a request, even if `create` and `issue` are both tools.
  const mayBeWords = isSelect || LOOKS_LIKE_CODE.test(query) || query.includes('-')
  return (
    read([query.trim()]) ??
    read(piecesOf(query, LIST_BREAK), true) ??
    (mayBeWords ? read(piecesOf(query, WORD_BREAK)) : undefined)
  )
}

/** In prose, `fetch` may be just a word, but `git_diff` can only be a name. */
export function namesMentionedIn(names: NameIndex, query: string, list: Uint32Array): number[][] {
  return [...new Set(query.split(WORD_BREAK))]
    .filter((word) => LOOKS_LIKE_CODE.test(word))
    .map((word) => toolsNamed(names, word, list))
    .filter((tools) => tools.length > 0)
}

/** The one listed tool that an entry of `requires` means. A tool of the same source comes first. */
export function requiredTool(
  names: NameIndex,
  name: string,
  list: Uint32Array,
  isOfOwnSource: (tool: number) => boolean,
): number | undefined {
  const named = toolsNamed(names, name, list)
  const own = named.filter(isOfOwnSource)
  const found = own.length > 0 ? own : named
  return found.length === 1 ? found[0] : undefined
}
