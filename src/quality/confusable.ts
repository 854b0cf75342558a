import { stem } from 'porter2'
import { lazy } from '../common/async.js'
import type { NamedTool } from '../tool/tool.js'
import type { Rule } from './lint-rules.js'
import { gistOf, listed } from './lint-rules.js'

/**
 * The few tools after `tools[index]` that are most like it, each with the cosine of their vectors.
 * Earlier tools have had their turn, so each pair is looked at once.
 */
export type Similar = (index: number) => readonly { index: number; similarity: number }[]

/** Below this, the default model's pairs are mostly tools that only share a subject. */
const ALIKE = 0.8

/** Each line is one action, by the verbs that authors use for it. */
const ACTIONS = new Map(
  [
    'get fetch retrieve read show view describe',
    'list enumerate',
    'search find query lookup',
    'create add new make insert',
    'update edit modify change patch',
    'delete remove erase destroy',
    'run execute exec invoke',
    'send post',
  ].flatMap((line) => line.split(' ').map((verb, _, [action]) => [verb, action!] as const)),
)
/** Words in a name that tell a model nothing. */
const FILLER = /^(api|tool|function|mcp|info|data|details?|a|an|the|of|for|by|and|v|v?\d+)$/
const DIRECTION = /^(to|from)$/
/** A word this long stands for a longer one that it starts, as `repo` does for `repository`. */
const SHORT_FORM = 3
/** A name may run words together, as in `hostpool`. A shorter one turns up in text by chance. */
const RUN_TOGETHER = 4

interface Wording {
  /** The words of its source and name, with one verb for each action. */
  named: string[]
  /** The stems of its description. */
  described: Set<string>
  gist: string
}

/**
 * Vectors put `list_users` as near to `get_user` as to a true double. So a close pair counts only
 * if nothing tells the two apart: no other action, and no word in a name that its description backs.
 */
export function confusableTools(tools: readonly NamedTool[], similar: Similar): Rule {
  const wordings = tools.map((tool) => lazy(() => wordingOf(tool)))
  return (tool, index) => {
    // A system tool is handed over, not picked from a search.
    if (tool.system) return []
    const others = similar(index)
      .filter((near) => near.similarity >= ALIKE && !tools[near.index]!.system)
      .filter((near) => !areToldApart(wordings[index]!(), wordings[near.index]!()))
      .map((near) => tools[near.index]!.name)
    if (others.length === 0) return []
    const message = `A model may confuse it with ${listed(others)}. Say when to use which, or keep one.`
    return [{ rule: 'confusable', severity: 'advice', tool: tool.name, message, others }]
  }
}

function areToldApart(a: Wording, b: Wording): boolean {
  // The rules on empty and twin descriptions have reported these.
  if (!a.gist || !b.gist || a.gist === b.gist) return true
  if (a.described.has('deprec') !== b.described.has('deprec')) return true
  const isReversed = a.named.some((it) => DIRECTION.test(it)) && a.named.at(-1) !== b.named.at(-1)
  return isReversed || standsOut(a, b) || standsOut(b, a)
}

/** Whether a word that only this name has marks a real difference. */
function standsOut(own: Wording, other: Wording): boolean {
  const otherActs = other.named.some((word) => ACTIONS.has(word))
  const theirs = other.named.filter((word) => !own.named.includes(word))
  return own.named.some((word) => {
    if (other.named.includes(word)) return false
    if (ACTIONS.has(word)) return otherActs || !other.described.has(stem(word))
    // `get_users` is not `get_user`, and `test_run` is not `test` even when it is run together.
    const builtOn = theirs.find((it) => word.startsWith(it))
    const rest = word.slice(builtOn?.length)
    if (builtOn && (rest === 's' || own.gist.includes(`${builtOn} ${rest}`))) return true
    if (theirs.some((it) => isShortFor(it, word) || isShortFor(word, it))) return false
    return mentions(own, word)
  })
}

function mentions({ gist, described }: Wording, word: string): boolean {
  const isSpelledOut = word.length >= RUN_TOGETHER && gist.replaceAll(' ', '').includes(word)
  return isSpelledOut || [...described].some((it) => isShortFor(stem(word), it))
}

function isShortFor(short: string, long: string): boolean {
  const singular = short.replace(/s$/, '')
  return short === long || (singular.length >= SHORT_FORM && long.startsWith(singular))
}

function wordingOf(tool: NamedTool): Wording {
  const gist = gistOf(tool)
  const named = `${tool.source ?? ''} ${tool.originalName}`
    .replace(/(?<=\p{Ll})(?=[\p{Lu}\p{N}])|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/gu, ' ')
    .toLowerCase()
    .split(/[^\p{L}\p{M}\p{N}]+/u)
    .filter((word) => word && !FILLER.test(word))
  return {
    named: named.map((word) => ACTIONS.get(word) ?? word),
    described: new Set(gist.split(' ').flatMap((word) => [word, actionOf(word)].map(stem))),
    gist,
  }
}

/** Descriptions say "Deletes" as often as "Delete". */
function actionOf(word: string): string {
  return ACTIONS.get(word) ?? ACTIONS.get(word.replace(/(?<=ch)es$|s$/, '')) ?? word
}
