import type { ToolResult } from '../search/reply.js'
import type { ToolSpec } from '../tool/formats.js'
import type { NamedTool } from '../tool/tool.js'
import type { AccessGate } from './access-gate.js'
import { type RunnableSearch, specOf } from './runnable-search.js'

/** What a toolbox learns once, when it is made. */
export interface Survey {
  /** Given from the start. */
  included: ToolSpec[]
  /** The other tools in code that the search shows. */
  local: ToolSpec[]
  /** False when `included` is all that there is. */
  searches: boolean
  /** Sources, or categories for tools that have none. */
  topics: string[]
  moreTopics: boolean
  /** Tools in code that the search does not show, as a message names them. */
  unknown: string[]
}

export async function survey<Services>(
  search: RunnableSearch<Services>,
  gate: AccessGate<Services>,
  bypass: number,
): Promise<Survey> {
  const [includedResults, localResults, imported] = await Promise.all([
    search.included(),
    search.lookUp(gate.local.map(({ name }) => name)),
    search.listImported({ detail: 'summary' }),
  ])
  const shown = new Map(localResults.map((result) => [result.name, result]))
  const unknown = gate.local.filter(
    ({ name, source }) => !shown.has(name) || shown.get(name)!.source !== (source || undefined),
  )

  const included = (await search.offer(includedResults)).map(({ spec }) => spec)
  const isOther = ({ name }: { name: string }) => !included.some((it) => it.name === name)
  const local = (await search.offer(localResults.filter(isOther))).map(({ tool }) => tool)
  const others = [...local, ...imported.tools.filter(isOther)]
  const names = [...new Set(others.map(({ name }) => name))]
  const few = bypass > 0 && !imported.nextCursor && names.length <= bypass
  if (few) included.push(...(await search.open(names, () => false)).map(specOf))
  return {
    included,
    local: local.map(specOf),
    searches: !few || included.length === 0,
    topics: topicsOf(others),
    moreTopics: imported.nextCursor !== undefined,
    unknown: unknown.map((tool) => describeUnknown(tool, localResults)),
  }
}

/** With no search to ask, the tools in code are all that is known. */
export async function surveyAlone<Services>(
  gate: AccessGate<Services>,
  searches: boolean,
): Promise<Survey> {
  const tools = await gate.openAll(gate.local.map(({ name }) => ({ name })))
  const included = tools.filter(({ system }) => system || !searches).map(specOf)
  return { included, local: [], searches, topics: [], moreTopics: false, unknown: [] }
}

function describeUnknown(tool: NamedTool, results: readonly ToolResult[]): string {
  const twin = results.find(({ originalName }) => originalName === tool.originalName)
  return twin?.source ? `${tool.name} (give it source: ${JSON.stringify(twin.source)})` : tool.name
}

function topicsOf(tools: readonly Pick<NamedTool, 'source' | 'category'>[]): string[] {
  return tools.flatMap(({ source, category }) => source ?? category ?? [])
}
