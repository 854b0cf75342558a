import type { NamedTool } from '../../tool/tool.js'
import { type Finding, listed } from './finding.js'

const PLACEHOLDER = /^(todo|tbd|n a|none|null|undefined|(no )?description( provided| available)?)?$/

/** A description without its case, punctuation and spacing. Empty if it says nothing. */
export function gistOf({ description }: NamedTool): string {
  const gist = (description.toLowerCase().match(/[\p{L}\p{M}\p{N}]+|[<>=+#]/gu) ?? []).join(' ')
  return PLACEHOLDER.test(gist) ? '' : gist
}

export function emptyDescription(tool: NamedTool): Finding[] {
  const { name, description, http } = tool
  const isMadeUp = http && description.includes(`(${http.method} ${http.path}).`)
  if (gistOf(tool) && !isMadeUp) return []
  const message = isMadeUp
    ? 'The spec does not describe it, so only its name and path say what it does.'
    : 'It has no description. Say what it does and when to use it.'
  return [{ rule: 'empty-description', severity: 'advice', tool: name, message }]
}

/** One finding for each group of tools with the same description, on the first of them. */
export function twinDescriptions(tools: readonly NamedTool[]): Finding[] {
  const groups = new Map<string, string[]>()
  for (const tool of tools) {
    const gist = gistOf(tool)
    if (!groups.has(gist)) groups.set(gist, [])
    if (gist) groups.get(gist)!.push(tool.name)
  }
  return [...groups.values()]
    .filter((names) => names.length > 1)
    .map(([tool, ...others]) => ({
      rule: 'twin-description',
      severity: 'advice',
      tool: tool!,
      message: `It has the same description as ${listed(others)}. Say what sets each apart.`,
      others,
    }))
}
