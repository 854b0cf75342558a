import type { JsonObject } from '../../common/json.js'
import type { JsonSchema } from '../../tool/tool.js'
import { cut } from './fields.js'
import type { SchemaNode, SchemaReader } from './schema-reader.js'
import { INLINE_SIZE, placeShared, type Shared } from './shared-schemas.js'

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
/** An argument keeps this much of its description even when the budget is spent. */
const OPEN_DESCRIPTION = 200
/** It keeps its list of values too, up to this size. */
const ARGUMENT_SIZE = 1500

/** A place in the result that is yet to be filled. */
interface Slot {
  out: JsonSchema
  schema: unknown
  depth: number
  /** The referenced schema that this is a branch of, with no property or item in between. */
  branchOf?: Shared
}

/**
 * Joins a tool's arguments into one self-contained schema. It is filled level by level, so the
 * budget goes to what is nearest the top, and the work for a tool is bounded too.
 */
export function inputSchemaOf(properties: readonly Property[], read: SchemaReader): JsonSchema {
  const queue: Slot[] = []
  const shared = new Map<JsonObject, Shared>()
  let spent = 0

  const slot = (later: Slot) => {
    queue.push(later)
    return later.out
  }
  const fill = ({ out: place, schema, depth, branchOf }: Slot) => {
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
      const entry = known ?? { name, out: {}, uses: new Set(), branches: new Map() }
      shared.set(target, entry)
      entry.uses.add(out)
      branchOf?.branches.set(out, entry)
      // A reference is no level of its own, so its target does not wait for the next one.
      if (!known)
        fill({ out: entry.out, schema: target, depth: depth + REFERENCE_DEPTH, branchOf: entry })
    }
    const inside = (inner: unknown, of?: Shared) =>
      slot({ out: {}, schema: inner, depth: Math.floor(depth) + 1, branchOf: of })
    for (const [keyword, inner] of node.single) out[keyword] = inside(inner)
    for (const [keyword, list] of node.lists) out[keyword] = list.map((it) => inside(it, branchOf))
    for (const [keyword, named] of node.named) {
      out[keyword] = Object.fromEntries([...named].map(([name, inner]) => [name, inside(inner)]))
    }
  }

  const top = properties.map(({ name, schema, description }) => {
    spent += name.length + (description?.length ?? 0)
    return [name, slot({ out: description ? { description } : {}, schema, depth: 0 })]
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
