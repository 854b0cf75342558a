import type * as z from 'zod'
import { compileRules, type Rules, type Verdict } from '../access/rules.js'
import { ToolsiftError } from '../common/errors.js'
import { describeBorrowed } from '../ranking/borrowing.js'
import { toolsCalled } from '../ranking/names.js'
import { isListed } from '../ranking/postings.js'
import { rank } from '../ranking/rank.js'
import { scoreSteps } from '../ranking/score.js'
import { keywordFields, toolTextOf, vectorParts } from '../ranking/tool-text.js'
import type { WhyReply } from '../schema/replies.js'
import type { whyRequest } from '../schema/requests.js'
import type { Snapshot } from '../snapshot/open.js'
import { cardOf } from '../tool/tool.js'
import { readRequest, withoutExcluded } from './find-tools.js'
import type { QueryReader } from './read-queries.js'
import type { View } from './view.js'

/** Explains any tool in the snapshot, hidden or not, so it is for admins alone. */
export async function explainTool(
  request: z.output<typeof whyRequest>,
  snapshot: Snapshot,
  view: View,
  reader: QueryReader,
): Promise<WhyReply> {
  const number = findAny(snapshot, request.tool)
  const tool = snapshot.tool(number)
  const text = toolTextOf(tool)
  const fields = Object.entries(keywordFields(text)).map(
    ([field, texts]) => [field, texts.join(' ').replace(/\s+/g, ' ').trim()] as const,
  )
  const indexed = {
    meaning: vectorParts(text, snapshot.tuned !== undefined).map((part) => part.text),
    keywords: Object.fromEntries(fields.filter(([, words]) => words)),
    ...(snapshot.tuned?.familiarity[number] && {
      borrowed: describeBorrowed(snapshot.tuned, number),
    }),
  }

  const list = withoutExcluded(snapshot, view, request.exclude)(view.searchable)
  if (!isListed(list, number) || isListed(view.pinned, number))
    return { tool: tool.name, notSearched: whyNotSearched(snapshot, number, view), indexed }

  const read = await readRequest(request, snapshot, list, reader)
  const context = read.context && scoreSteps(snapshot, read.context, list)
  const queries = read.queries.map((query) => {
    const { match, hitOf } = rank(snapshot, query, { list, limit: 1, context })
    const { score, parts } = hitOf(number)
    const ahead = list.filter((other) => hitOf(other).score > score).length
    return { rank: ahead + 1, of: list.length, score, explain: parts, match }
  })
  return { tool: tool.name, queries, indexed }
}

function findAny(snapshot: Snapshot, name: string): number {
  const called = [...toolsCalled(snapshot.names, name)]
  const names = called.map((tool) => snapshot.tool(tool).name)
  const found = called.length === 1 ? called[0] : called[names.indexOf(name)]
  if (found !== undefined) return found
  const fault =
    called.length > 1
      ? `could be any of ${names.slice(0, 10).join(', ')}`
      : 'names no tool in the catalog'
  throw new ToolsiftError('not_found', `${JSON.stringify(name)} ${fault}.`)
}

function whyNotSearched(
  snapshot: Snapshot,
  number: number,
  { rules, searchable, pinned, system }: View,
): string {
  if (!rules) return 'The caller’s profile no longer exists, so it sees nothing.'
  if (isListed(searchable, number) && !isListed(pinned, number)) return 'The request excludes it.'
  const tool = snapshot.tool(number)
  const verdict = compileRules(rules)(cardOf(tool))
  const isIncluded = isListed(pinned, number) || isListed(system, number)
  const byHook = 'The application’s canAccess hook hides it.'
  const reasons: Record<Verdict, string> = {
    scopes: `It needs scopes that the caller lacks: ${lacking(tool.scopes, rules).join(', ')}.`,
    profile: 'It is outside the profile.',
    filter: 'The request’s filter leaves it out.',
    purposes: `It is a system tool for other purposes: ${tool.purposes?.join(', ')}.`,
    system: isIncluded ? 'It is a system tool, so it comes in "included".' : byHook,
    pinned: isIncluded ? 'It is pinned, so it comes in "included".' : byHook,
    searchable: byHook,
  }
  return reasons[verdict]
}

function lacking(needed: readonly string[] = [], { scopes }: Rules): string[] {
  return needed.filter((scope) => !scopes.includes(scope))
}
