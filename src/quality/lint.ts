import { flatMapWithPauses, lazy } from '../common/async.js'
import { indexNames, requiredTool } from '../ranking/names.js'
import { toolTextOf } from '../ranking/tool-text.js'
import { topK } from '../ranking/top-k.js'
import type { Finding } from '../schema/replies.js'
import type { Snapshot } from '../snapshot/open.js'
import { spellingsOf } from '../snapshot/write.js'
import type { NamedTool } from '../tool/tool.js'
import { confusableTools, type Similar } from './confusable.js'
import type { Rule } from './lint-rules.js'
import {
  emptyDescription,
  hiddenCharacters,
  hugeSchema,
  listed,
  quoted,
  refusedSchema,
  twinDescriptions,
} from './lint-rules.js'

export interface LintOptions {
  /** Finds each tool's nearest. Default: confusable tools are not looked for. */
  similar?: Similar
}

/** What will break a request or mislead a model, errors first, then rule by rule. */
export async function lintTools(
  tools: readonly NamedTool[],
  { similar }: LintOptions = {},
): Promise<Finding[]> {
  const rules: Rule[] = [
    refusedSchema,
    unknownRequirements(tools),
    hiddenCharacters,
    emptyDescription,
    await twinDescriptions(tools),
    ...(similar ? [confusableTools(tools, similar)] : []),
    hugeSchema,
  ]
  const findings: Finding[][] = []
  for (const rule of rules) findings.push(await flatMapWithPauses(tools, rule))
  return findings
    .flat()
    .sort((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'))
}

/** The entries of `requires` that a search could not follow. */
function unknownRequirements(tools: readonly NamedTool[]): Rule {
  const all = Uint32Array.from(tools.keys())
  const names = lazy(() => indexNames(tools.map((tool) => spellingsOf(tool, toolTextOf(tool)))))
  return ({ name, source, requires = [] }) => {
    const unknown = requires.filter(
      (entry) =>
        requiredTool(names(), entry, all, (it) => tools[it]!.source === source) === undefined,
    )
    if (unknown.length === 0) return []
    const message = `It requires ${listed(unknown.map(quoted))}, and the catalog has no such tool, or several.`
    return [{ rule: 'unknown-requirement', severity: 'error', tool: name, message }]
  }
}

/** How many similar tools are compared. It is enough to reach past a tool's own family. */
const NEAREST = 8

export async function lintSnapshot(snapshot: Snapshot): Promise<Finding[]> {
  const all = Uint32Array.from({ length: snapshot.toolCount }, (_, tool) => tool)
  const similar: Similar = (tool) => {
    const later = all.subarray(tool + 1)
    const scores = snapshot.scan(snapshot.vector(tool), later)
    return topK(scores, later, NEAREST).map((index) => ({ index, similarity: scores[index]! }))
  }
  return lintTools(await flatMapWithPauses([...all], (tool) => [snapshot.tool(tool)]), { similar })
}
