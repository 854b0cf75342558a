import { toolsNamed } from '../ranking/names.js'
import type { Snapshot } from '../snapshot/open.js'
import type { NamedTool, Tool } from '../tool/tool.js'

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

/** `order_id`, `orderId` and `order-ids`; or a bare `id`. */
const ID_ARGUMENT = /^(?:(.+?)(?:[_-](?:ids?|IDs?)|Ids?|IDs?)|id)$/
const LOOKUP_VERBS = ['search', 'list', 'find']

/** For each id that a tool must be given, the names that a tool for finding that id would have. */
function idLookups({ name, inputSchema }: Pick<Tool, 'name' | 'inputSchema'>): string[][] {
  const required: unknown[] = Array.isArray(inputSchema.required) ? inputSchema.required : []
  return required.flatMap((argument) => {
    const found = ID_ARGUMENT.exec(String(argument))
    // A bare id is of the thing that the tool's name ends with.
    const thing = found && (found[1] ?? /[A-Z]?[a-z]+$/.exec(name)?.[0])
    if (!thing) return []
    const plurals = [`${thing}s`, `${thing}es`, thing.replace(/y$/, 'ies')].filter(
      (form) => form !== thing,
    )
    const names = LOOKUP_VERBS.flatMap((verb) =>
      plurals.flatMap((form) => [`${verb} ${form}`, `${form} ${verb}`]),
    )
    // Not `order search`, which is as likely to search inside one order.
    return [[...names, ...LOOKUP_VERBS.map((verb) => `${verb} ${thing}`), `${thing} list`]]
  })
}
