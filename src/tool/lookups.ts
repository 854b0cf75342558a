import type { Tool } from './tool.js'

/** `order_id`, `orderId` and `order-ids`; or a bare `id`. */
const ID_ARGUMENT = /^(?:(.+?)(?:[_-](?:ids?|IDs?)|Ids?|IDs?)|id)$/
const LOOKUP_VERBS = ['search', 'list', 'find']

/** For each id that a tool must be given, the names that a tool for finding that id would have. */
export function idLookups({ name, inputSchema }: Pick<Tool, 'name' | 'inputSchema'>): string[][] {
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
