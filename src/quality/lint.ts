import { topK } from '../ranking/top-k.js'
import type { Finding } from '../schema/replies.js'
import { allTools, type Snapshot } from '../snapshot/open.js'
import { qualifiedName } from '../tool/name.js'
import type { NamedTool } from '../tool/tool.js'
import { confusableTools, type Similar } from './confusable.js'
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
export function lintTools(tools: readonly NamedTool[], { similar }: LintOptions = {}): Finding[] {
  const findings = [
    tools.flatMap(refusedSchema),
    unknownRequirements(tools),
    tools.flatMap(hiddenCharacters),
    tools.flatMap(emptyDescription),
    twinDescriptions(tools),
    similar ? confusableTools(tools, similar) : [],
    tools.flatMap(hugeSchema),
  ].flat()
  return findings.sort((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error'))
}

/** A tool may name another by either of its names, and by the bare one within its own source. */
function unknownRequirements(tools: readonly NamedTool[]): Finding[] {
  const known = new Set(tools.flatMap((tool) => [tool.name, qualifiedName(tool)]))
  return tools.flatMap(({ name, source, requires = [] }): Finding[] => {
    const unknown = requires.filter(
      (originalName) =>
        !known.has(originalName) && !known.has(qualifiedName({ source, originalName })),
    )
    if (unknown.length === 0) return []
    const message = `It requires ${listed(unknown.map(quoted))}, and the catalog has no such tool.`
    return [{ rule: 'unknown-requirement', severity: 'error', tool: name, message }]
  })
}

/** How many similar tools are compared. It is enough to reach past a tool's own family. */
const NEAREST = 8

export function lintSnapshot(snapshot: Snapshot): Finding[] {
  const all = Uint32Array.from({ length: snapshot.toolCount }, (_, tool) => tool)
  const similar: Similar = (tool) => {
    const later = all.subarray(tool + 1)
    const scores = snapshot.scan(snapshot.vector(tool), later)
    return topK(scores, later, NEAREST).map((index) => ({ index, similarity: scores[index]! }))
  }
  return lintTools(allTools(snapshot), { similar })
}
