import type { JsonObject } from '../../common/json.js'
import type { JsonSchema } from '../../tool/tool.js'
import { claimName, cut } from './fields.js'
import type { SchemaNode, SchemaReader } from './schema-reader.js'

/** One argument of a tool, with its schema as the spec wrote it. */
export interface Property {
  name: string
  schema: unknown
  required: boolean
  description?: string
}

/** About 2,000 tokens. Past it, what lies deeper is left open. */
const SIZE_BUDGET = 8000
const DEEPEST = 16
/** A reference counts for little, but not nothing, so that a long chain of them ends too. */
const REFERENCE_DEPTH = 1 / 8
/** A shared schema this short is cheaper and clearer written out each time. */
const INLINE_SIZE = 100
/** An argument keeps this much of its description even when the budget is spent. */
const OPEN_DESCRIPTION = 200
/** It keeps its list of values too, up to this size. */
const ARGUMENT_SIZE = 1500

/** A place in the result that is yet to be filled. */
interface Slot {
  out: JsonSchema
  schema: unknown
  depth: number
}

/** A referenced schema, and the places that use it. */
interface Shared {
  name: string
  out: JsonSchema
  uses: JsonSchema[]
}

/**
 * Joins a tool's arguments into one self-contained schema. It is filled level by level, so the
 * budget goes to what is nearest the top, and the work for a tool is bounded too.
 */
export function inputSchemaOf(properties: readonly Property[], read: SchemaReader): JsonSchema {
  const queue: Slot[] = []
  const shared = new Map<JsonObject, Shared>()
  let spent = 0

  const slot = (schema: unknown, depth: number, out: JsonSchema = {}) => {
    queue.push({ out, schema, depth })
    return out
  }
  const fill = ({ out: place, schema, depth }: Slot) => {
    const node = read(schema)
    const isOpen = depth > DEEPEST || spent + node.size > SIZE_BUDGET
    if (isOpen && (!node.target || depth > 0)) {
      Object.assign(place, { ...leftOpen(node, read, depth), ...place })
      return
    }
    spent += node.size
    const out: JsonSchema = node.orNull ? {} : place
    if (node.orNull) place.anyOf = [out, { type: 'null' }]
    Object.assign(out, { ...node.keywords, ...out })
    if (node.target) {
      const { name, schema: target } = node.target
      const known = shared.get(target)
      const entry = known ?? { name, out: {}, uses: [] }
      shared.set(target, entry)
      entry.uses.push(out)
      // A reference is no level of its own, so its target does not wait for the next one.
      if (!known) fill({ out: entry.out, schema: target, depth: depth + REFERENCE_DEPTH })
    }
    const inside = (inner: unknown) => slot(inner, Math.floor(depth) + 1)
    for (const [keyword, inner] of node.single) out[keyword] = inside(inner)
    for (const [keyword, list] of node.lists) out[keyword] = list.map(inside)
    for (const [keyword, named] of node.named) {
      out[keyword] = Object.fromEntries([...named].map(([name, inner]) => [name, inside(inner)]))
    }
  }

  const top = properties.map(({ name, schema, description }) => {
    spent += name.length + (description?.length ?? 0)
    return [name, slot(schema, 0, description ? { description } : {})]
  })
  for (const next of queue) fill(next)

  const required = properties.filter((property) => property.required).map(({ name }) => name)
  const $defs = placeShared([...shared.values()])
  return {
    type: 'object',
    properties: Object.fromEntries(top),
    ...(required.length > 0 && { required }),
    ...($defs.length > 0 && { $defs: Object.fromEntries($defs) }),
  }
}

/** The little that is kept of a schema past the budget. An argument itself keeps more. */
function leftOpen(node: SchemaNode, read: SchemaReader, depth: number): JsonSchema {
  const target = node.target ? read(node.target.schema) : node
  const { type, description, enum: values } = { ...target.keywords, ...node.keywords }
  const isArgument = depth < 1
  const types = node.orNull || !type ? [] : [type].flat()
  const keepsValues = !node.orNull && target.size <= (isArgument ? ARGUMENT_SIZE : INLINE_SIZE)
  return {
    ...(types.length > 0 && { type }),
    ...(types.includes('array') && { items: {} }),
    ...(keepsValues && values !== undefined && { enum: values }),
    ...(isArgument &&
      typeof description === 'string' && { description: cut(description, OPEN_DESCRIPTION) }),
  }
}

/** Writes out each schema that is short or used once, and returns the rest as `$defs`. */
function placeShared(all: readonly Shared[]): [string, JsonSchema][] {
  const names = new Set<string>()
  const byUse = new Map(all.flatMap((entry) => entry.uses.map((use) => [use, entry] as const)))
  const placed = new Set<Shared>()
  const $defs: [string, JsonSchema][] = []

  const place = (entry: Shared | undefined) => {
    if (!entry || placed.has(entry)) return
    placed.add(entry)
    const { out, uses } = entry
    // It may itself be a mere reference, which must be settled before it is copied.
    place(byUse.get(out))
    const isFlat = Object.entries(out).every(
      ([key, it]) => key === 'enum' || key === 'type' || typeof it !== 'object',
    )
    if (uses.length === 1 || (isFlat && JSON.stringify(out).length <= INLINE_SIZE)) {
      for (const use of uses) Object.assign(use, { ...out, ...use })
      return
    }
    const name = claimName(entry.name.replace(/[^\w.-]/g, '_') || 'schema', names)
    for (const use of uses) use.$ref = `#/$defs/${name}`
    $defs.push([name, out])
  }
  all.forEach(place)
  return $defs
}
