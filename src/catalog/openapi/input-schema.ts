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

/** About 2,000 tokens. Past it, deeper levels accept any value. */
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

/** A schema that references lead to, within one tool. */
export interface Shared {
  name: string
  out: JsonSchema
  /** The places that refer to it, which are yet to be filled. */
  uses: Set<JsonSchema>
  /** Its own references that apply to the same value as it does, and their targets. */
  branches: Map<JsonSchema, Shared>
}

/** A schema this short is cheaper and clearer written out each time. */
const INLINE_SIZE = 100

/** Writes out each schema that is short or used once, and returns the rest as `$defs`. */
function placeShared(all: readonly Shared[]): [string, JsonSchema][] {
  const names = new Set<string>()
  const $defs: [string, JsonSchema][] = []
  for (const { name, out, uses } of withoutLoops(all)) {
    if (uses.size === 1 || isShort(out)) {
      for (const use of uses) Object.assign(use, { ...out, ...use })
      continue
    }
    const key = claimName(name.replace(/[^A-Za-z0-9.-]+/g, '_') || 'schema', names)
    for (const use of uses) use.$ref = `#/$defs/${key}`
    $defs.push([key, out])
  }
  return $defs
}

/**
 * A `Pet` that is one of `Cat` or `Dog`, each of which is a `Pet`, sends a validator round for
 * ever, so the reference that closes such a loop is left open. Each schema comes after its
 * branches, so one that is a mere reference is settled before it is copied.
 */
function withoutLoops(all: readonly Shared[]): Set<Shared> {
  const entered = new Set<Shared>()
  const settled = new Set<Shared>()
  const visit = (entry: Shared) => {
    if (entered.has(entry)) return
    entered.add(entry)
    for (const [use, target] of entry.branches) {
      visit(target)
      if (!settled.has(target)) target.uses.delete(use)
    }
    settled.add(entry)
  }
  all.forEach(visit)
  return settled
}

function isShort(schema: JsonSchema): boolean {
  const { type, enum: values, ...rest } = schema
  const holdsNoSchema = Object.values(rest).every((value) => typeof value !== 'object')
  return holdsNoSchema && JSON.stringify(schema).length <= INLINE_SIZE
}
