import { qualifiedName } from '../../tool/name.js'
import type { NamedTool } from '../../tool/tool.js'
import { confusableTools, type Similar } from './confusable.js'
import { emptyDescription, twinDescriptions } from './descriptions.js'
import { type Finding, listed, quoted } from './finding.js'
import { hiddenCharacters } from './hidden-characters.js'
import { hugeSchema, refusedSchema } from './schemas.js'

export type { Finding, Similar }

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
