import { findPostings, type Postings, packPostings } from './postings.js'
import { isListed } from './top-k.js'
import { runsOf } from './words.js'

/** What separates names in a list. */
const LIST_BREAK = /[,;|\n]|\s(?:and|or|then|[&+])\s/i
/** A word that only code would have: `get_user`, `users.list`, `getUser`. */
const LOOKS_LIKE_CODE = /[\p{L}\p{N}](?:_+|\.)[\p{L}\p{N}]|\p{Ll}\p{Lu}/u
const LONGEST_NAME = 512

/** The same for every case and separator style. */
function keyOf(name: string): string {
  return (runsOf(name).join('') || name.trim()).toLowerCase()
}

/** Indexes each tool under all its spellings, loosely and, after a `=`, exactly. */
export function indexNames(spellings: readonly (readonly string[])[]): Postings {
  const lists = new Map<string, { tools: number[]; weights: number[] }>()
  spellings.forEach((names, tool) => {
    for (const key of new Set(names.flatMap((name) => [keyOf(name), `=${name}`]))) {
      const list = lists.get(key)
      if (list) list.tools.push(tool)
      else lists.set(key, { tools: [tool], weights: [] })
    }
  })
  return packPostings(lists)
}

/** The tools that go by exactly this name. */
export function toolsCalled(names: Postings, name: string): Uint32Array {
  return findPostings(names, `=${name}`).tools
}

/** For each name that a query gives, the listed tools that go by it. */
export function namesIn(names: Postings, query: string, list: Uint32Array): number[][] {
  const listed = (tools: Uint32Array) => [...tools].filter((tool) => isListed(list, tool))
  const lookUp = (text: string) => {
    if (text.length > LONGEST_NAME) return []
    const exact = listed(toolsCalled(names, text.trim()))
    return exact.length > 0 ? exact : listed(findPostings(names, keyOf(text)).tools)
  }
  const allNames = (pieces: string[]) => {
    const groups: number[][] = []
    for (const piece of pieces.filter((text) => text.trim() !== '')) {
      groups.push(lookUp(piece))
      if (groups.at(-1)!.length === 0) return undefined
    }
    return groups
  }

  const words = query.split(/[\s,;|]+/)
  return (
    allNames([query]) ??
    allNames(query.split(LIST_BREAK)) ??
    allNames(words) ??
    // In prose, `fetch` may be just a word, but `git_diff` can only be a name.
    words
      .filter((word) => LOOKS_LIKE_CODE.test(word))
      .map(lookUp)
      .filter((tools) => tools.length > 0)
  )
}
