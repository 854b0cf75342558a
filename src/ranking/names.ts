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

/** If a query is nothing but names, the listed tools that go by each. */
export function namesListedIn(
  names: NameIndex,
  query: string,
  list: Uint32Array,
): number[][] | undefined {
  const allNames = (pieces: string[]) => {
    const groups: number[][] = []
    for (const piece of new Set(pieces.map((text) => text.trim()).filter(Boolean))) {
      groups.push(toolsNamed(names, piece, list))
      if (groups.at(-1)!.length === 0 || groups.length > LIMITS.results) return undefined
    }
    return groups.length > 0 ? groups : undefined
  }
  return (
    allNames([query]) ??
    allNames(query.split(LIST_BREAK)) ??
    // "create issue" is a request, even if `create` and `issue` are both tools.
    (LOOKS_LIKE_CODE.test(query) || query.includes('-')
      ? allNames(query.split(WORD_BREAK))
      : undefined)
  )
}

/** In prose, `fetch` may be just a word, but `git_diff` can only be a name. */
export function namesMentionedIn(names: NameIndex, query: string, list: Uint32Array): number[][] {
  return [...new Set(query.split(WORD_BREAK))]
    .filter((word) => LOOKS_LIKE_CODE.test(word))
    .map((word) => toolsNamed(names, word, list))
    .filter((tools) => tools.length > 0)
}
