import type { NamedTool } from '../tool/tool.js'

/** Names of tools. */
export interface Changes {
  added: string[]
  changed: string[]
  removed: string[]
}

export function changesBetween(before: readonly NamedTool[], after: readonly NamedTool[]): Changes {
  const earlier = new Map(before.map((tool) => [tool.name, tool]))
  const changes: Changes = { added: [], changed: [], removed: [] }
  for (const tool of after) {
    const old = earlier.get(tool.name)
    if (!old) changes.added.push(tool.name)
    else if (JSON.stringify(old) !== JSON.stringify(tool)) changes.changed.push(tool.name)
    earlier.delete(tool.name)
  }
  changes.removed = [...earlier.keys()]
  return changes
}
