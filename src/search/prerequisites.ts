import { toolsNamed } from '../ranking/names.js'
import type { Snapshot } from '../snapshot/open.js'
import { idLookups } from '../tool/lookups.js'
import type { NamedTool } from '../tool/tool.js'

/** An id, or something like one: `A-1042`, `inv_88`, `#7`. Not `ec2` or `k8s`. */
const GIVES_AN_ID = /\d\d|(?<![A-Za-z\d])\d/

/**
 * The listed tools that a tool needs first: those that it `requires`, and theirs in turn. Where it
 * names none and the query gives no id, the same source's tool that looks up the id that it takes.
 */
export function prerequisitesOf(
  snapshot: Snapshot,
  number: number,
  list: Uint32Array,
  query: string,
): number[] {
  const sourceOf = (tool: number) => snapshot.tool(tool).source
  const inSource = (tool: NamedTool, name: string) =>
    toolsNamed(snapshot.names, name, list).filter((found) => sourceOf(found) === tool.source)
  const required = (tool: NamedTool) =>
    (tool.requires ?? []).flatMap((name) => {
      const own = inSource(tool, name)
      const anywhere = own.length > 0 ? own : toolsNamed(snapshot.names, name, list)
      return anywhere.length === 1 ? anywhere : []
    })

  const tool = snapshot.tool(number)
  if (!tool.requires) {
    if (GIVES_AN_ID.test(query)) return []
    return idLookups(tool)
      .flatMap((names) => names.flatMap((name) => inSource(tool, name)).slice(0, 1))
      .filter((found) => found !== number)
  }
  const chain = new Set([number])
  for (const link of chain) for (const next of required(snapshot.tool(link))) chain.add(next)
  return [...chain].slice(1)
}
