import { isObject, type JsonObject } from '../../common/json.js'
import type { JsonSchema } from '../../tool/tool.js'
import { listOf, objectOf } from './fields.js'
import { constantsOf, isFile, isNullable, isPattern, plainKeywords } from './keywords.js'
import type { References } from './references.js'

/** One level of a schema, cleaned. The schemas inside it are still as the spec wrote them. */
export interface SchemaNode {
  keywords: JsonSchema
  /** For a mere reference: its target. `keywords` then holds what was written beside it. */
  target?: { name: string; schema: JsonObject }
  /** By keyword, each a schema, a list of them, or schemas by name. */
  single: [keyword: string, schema: unknown][]
  lists: [keyword: string, schemas: unknown[]][]
  named: [keyword: string, schemas: Map<string, unknown>][]
  /** About how many characters this level takes as JSON. */
  size: number
  /** Whether null is allowed although no `type` is at hand to say so. */
  orNull: boolean
  file: boolean
}

export type SchemaReader = (schema: unknown) => SchemaNode

const STRUCTURE = [
  'properties',
  'required',
  'items',
  'additionalProperties',
  'patternProperties',
  'anyOf',
  'oneOf',
]
/** What a schema inside costs its parent, even when it is left open. */
const SLOT_SIZE = 24

/** Reads each schema of a spec once, however many tools share it. */
export function createSchemaReader(references: References): SchemaReader {
  const nodes = new Map<unknown, SchemaNode>()
  return (schema) => {
    if (!nodes.has(schema)) nodes.set(schema, readNode(objectOf(schema), references))
    return nodes.get(schema)!
  }
}

function readNode(schema: JsonObject, references: References): SchemaNode {
  const parts = listOf(schema.allOf)
  const hasStructure = STRUCTURE.some((keyword) => keyword in schema)
  // Before 3.1, a lone `allOf` was the only way to write a description beside a reference.
  const wrapped = parts.length === 1 && !hasStructure && !('$ref' in schema) && parts[0]
  const holder = isObject(wrapped) && '$ref' in wrapped ? wrapped : schema
  const target = references.schemaChain(holder)[1]

  if (target && !hasStructure && (holder !== schema || parts.length === 0)) {
    const { type, ...beside } = plainKeywords(schema)
    const name = String(holder.$ref).split(/[/#]/).at(-1)!
    // Listed values say all there is to say, and a target's own list would only contradict them.
    if (beside.enum) return nodeOf(plainKeywords(schema), schema)
    return { ...nodeOf(beside, schema), target: { name, schema: target } }
  }

  const node = nodeOf(plainKeywords(schema), schema)
  // Branches that are left open overlap, and `oneOf` would then refuse what the API accepts.
  const [anyOf = [], more] = [schema.oneOf, schema.anyOf]
    .map(listOf)
    .filter((branches) => branches.length > 0 && !constantsOf({ anyOf: branches }))
  const allOf = [...(target ? [target] : []), ...parts, ...(more ? [{ anyOf: more }] : [])]
  if (anyOf.length > 0) node.lists.push(['anyOf', anyOf])
  if (allOf.length > 0) node.lists.push(['allOf', allOf])
  // Providers refuse an array that does not say what it holds.
  if ('items' in schema || [node.keywords.type].flat().includes('array')) {
    const items = schema.prefixItems ? undefined : schema.items
    node.single.push(['items', Array.isArray(items) ? { anyOf: items } : items])
  }
  addProperties(node, schema, references)

  const names = node.named.flatMap(([, schemas]) => [...schemas.keys()])
  const slots = node.single.length + anyOf.length + allOf.length + names.length
  node.size = JSON.stringify(node.keywords).length + names.join('').length + SLOT_SIZE * slots
  return node
}

function nodeOf(keywords: JsonSchema, schema: JsonObject): SchemaNode {
  const orNull = isNullable(schema) && !keywords.type && !keywords.enum
  const size = JSON.stringify(keywords).length
  return { keywords, single: [], lists: [], named: [], size, orNull, file: isFile(schema) }
}

function addProperties(node: SchemaNode, schema: JsonObject, references: References): void {
  const required = new Set(listOf(schema.required).filter((name) => typeof name === 'string'))
  const properties = new Map<string, unknown>()
  for (const [name, inner] of Object.entries(objectOf(schema.properties))) {
    // The server sets these, so a request leaves them out.
    if (references.schemaChain(objectOf(inner)).some(({ readOnly }) => readOnly === true)) {
      required.delete(name)
      continue
    }
    properties.set(name, inner)
    if (objectOf(inner).required === true) required.add(name)
  }
  if (properties.size > 0) node.named.push(['properties', properties])
  if (required.size > 0) node.keywords.required = [...required]

  const patterns = Object.entries(objectOf(schema.patternProperties))
  // Without every pattern, a rule for the other properties would catch too many.
  if (!patterns.every(([pattern]) => isPattern(pattern))) return
  if (patterns.length > 0) node.named.push(['patternProperties', new Map(patterns)])
  const others = schema.additionalProperties
  if (typeof others === 'boolean') node.keywords.additionalProperties = others
  else if (isObject(others)) node.single.push(['additionalProperties', others])
}
