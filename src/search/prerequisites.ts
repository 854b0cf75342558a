import { isObject } from '../common/json.js'
import { findString } from '../common/string-table.js'
import { requiredTool } from '../ranking/names.js'
import { isListed, postingsAt } from '../ranking/postings.js'
import { HARM, harmOf } from '../ranking/tool-text.js'
import { topK } from '../ranking/top-k.js'
import { termsOf, wordsOf } from '../ranking/words.js'
import type { Snapshot } from '../snapshot/open.js'
import { PLACEHOLDER } from '../tool/http-operation.js'
import { isReadOnly, type NamedTool } from '../tool/tool.js'

/** An id, or something like one: `A-1042`, `inv_88`, `#7`, `90210`. Not `ec2`, `6pm` or `3 to 6`. */
const GIVES_AN_ID = /\d{3}|[#_]\d|\b[A-Z]+-\d|\b(?:id|number|no\.)\s*\d/
const ID_WORDS = new Set(['id', 'ids', 'uuid', 'gid', 'sid', 'key', 'slug', 'or', 'identifier'])
const LOOKUP_VERBS = ['list', 'search', 'find']
/** `find_or_create_user` and `share_contact_list` are no lookups, and must not be suggested as harmless. */
const CHANGES =
  /\b(?:and|or|create|add|insert|update|upsert|edit|set|send|replace|share|archive|move|merge|import)\b/
/** In a lookup's name, these do not say what it lists. */
const NOT_THINGS = new Set([...LOOKUP_VERBS, 'get', 'all'])
/** How many of the tools most like a tool are read, to find its lookups among them. */
const CANDIDATES = 24

/** An id that a tool must be given. */
interface NeededId {
  argument: string
  /** The terms that may name what it is the id of, the likeliest first. */
  things: string[]
}

/** For each snapshot and tool: for each id, the tools that can look it up, the best first. */
const lookupCache = new WeakMap<Snapshot, Map<number, number[][]>>()

/**
 * The listed tools that a tool needs first: those that it `requires`, and theirs in turn. Where it
 * names none and the query gives no id, a guess at the same source's tool that looks each id up.
 */
export function prerequisitesOf(
  snapshot: Snapshot,
  number: number,
  list: Uint32Array,
  query: string,
): { first: number; isGuess: boolean }[] {
  const required = (tool: NamedTool) =>
    (tool.requires ?? []).flatMap(
      (name) =>
        requiredTool(
          snapshot.names,
          name,
          list,
          (it) => snapshot.tool(it).source === tool.source,
        ) ?? [],
    )

  const tool = snapshot.tool(number)
  if (tool.requires) {
    const chain = new Set([number])
    for (const link of chain) for (const next of required(snapshot.tool(link))) chain.add(next)
    return [...chain].slice(1).map((first) => ({ first, isGuess: false }))
  }
  if (GIVES_AN_ID.test(query)) return []
  const cache = lookupCache.get(snapshot) ?? new Map<number, number[][]>()
  lookupCache.set(snapshot, cache)
  if (!cache.has(number))
    cache.set(
      number,
      idsNeededBy(tool).map((id) => lookupsOf(snapshot, number, tool, id)),
    )
  return cache.get(number)!.flatMap((lookups) => {
    const first = lookups.find((found) => isListed(list, found))
    return first === undefined ? [] : [{ first, isGuess: true }]
  })
}

/** The last comes first: in `guild_id, role_id`, an agent more often lacks the role's. */
function idsNeededBy(tool: NamedTool): NeededId[] {
  const { properties, required } = tool.inputSchema
  const schemas = isObject(properties) ? properties : {}
  const named = termsOf(tool.originalName)
  // Some specs mark nothing as required. On a tool that lists, an optional id is only a filter.
  const names =
    Array.isArray(required) && required.length > 0
      ? required.map(String)
      : isLookup(tool)
        ? []
        : Object.keys(schemas)
  return names
    .flatMap((argument): NeededId[] => {
      const words = wordsOf(argument)
      const things = termsOf(words.filter((word) => !ID_WORDS.has(word)).join(' ')).reverse()
      const { description } = isObject(schemas[argument]) ? schemas[argument] : {}
      const isId =
        ID_WORDS.has(words.at(-1) ?? '') ||
        tool.http?.path.includes(`{${argument}}`) ||
        (words.length === 1 && /\bIDs?\b/.test(String(description)))
      if (!isId) return []
      // A bare `id`, or a member's `user_id`, is of the thing in the tool's own name.
      return [
        {
          argument,
          things: [...things.slice(0, 1), ...named.slice(things.length > 0 ? -1 : 0).reverse()],
        },
      ]
    })
    .reverse()
    .slice(0, 2)
}

function isLookup(tool: NamedTool): boolean {
  const { originalName, description, outputSchema } = tool
  const words = wordsOf(originalName)
  if (!isReadOnly(tool) && (harmOf(tool) !== HARM.none || CHANGES.test(words.join(' '))))
    return false
  const getsMany = words[0] === 'get' && /[^su]s$/.test(words.at(-1)!)
  return (
    getsMany ||
    outputSchema?.type === 'array' ||
    [...words, ...termsOf(description.slice(0, 12))].some((word) => LOOKUP_VERBS.includes(word))
  )
}

function lookupsOf(
  snapshot: Snapshot,
  number: number,
  tool: NamedTool,
  { argument, things }: NeededId,
): number[] {
  const { terms, byTerm } = snapshot.keywords
  const holdersOf = (term: string) => postingsAt(byTerm, findString(terms, term))

  const context = new Set(termsOf(`${tool.source ?? ''} ${tool.originalName} ${argument}`))
  const [before, after] = tool.http?.path.split(`/{${argument}}`) ?? []
  const collection = after === undefined ? undefined : withoutNames(before!)
  // An operation's path shows that it is a lookup. Any other tool has to say so.
  const listing = collection === undefined ? [...NOT_THINGS].map(holdersOf) : undefined
  const related = new Set<number>()
  for (const term of [...things, ...termsOf(collection?.split('/').at(-1) ?? '')])
    for (const other of holdersOf(term))
      if (listing?.some((holders) => isListed(holders, other)) ?? true) related.add(other)
  related.delete(number)
  const candidates = Uint32Array.from(related).sort()

  function fitOf(other: NamedTool): number {
    const needsItToo = [other.inputSchema.required].flat().includes(argument)
    if (other.source !== tool.source || needsItToo) return 0
    // The surest sign: `/orders` lists what `/orders/{id}` takes.
    if (other.http?.method === 'GET' && withoutNames(other.http.path) === collection) return 10
    if (!isLookup(other)) return 0
    const named = termsOf(other.originalName).filter((term) => !NOT_THINGS.has(term))
    // `conversations_list` says that it "Lists all channels".
    const described = termsOf(other.description.slice(0, 40)).filter(
      (term) => !NOT_THINGS.has(term),
    )[0]
    const rank = things.findIndex((thing) => thing === named.at(-1) || thing === described)
    return rank < 0
      ? 0
      : 1 + 1 / (1 + rank) - 0.6 * named.filter((term) => !context.has(term)).length
  }

  return topK(snapshot.scan(snapshot.vector(number), candidates), candidates, CANDIDATES)
    .map((other) => ({ other, fit: fitOf(snapshot.tool(other)) }))
    .filter(({ fit }) => fit > 1)
    .sort((a, b) => b.fit - a.fit)
    .map(({ other }) => other)
}

const withoutNames = (path: string) => path.replace(PLACEHOLDER, '{}')
