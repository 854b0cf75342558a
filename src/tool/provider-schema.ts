import { isObject } from '../common/json.js'
import { flattenRoot } from './flatten-root.js'
import { walkSchema } from './schema.js'
import type { JsonSchema } from './tool.js'

const ANTHROPIC_KEY = /^[A-Za-z0-9_.-]{1,64}$/

/** An object at the root, and `items` on every array, without which OpenAI and Gemini refuse it. */
export function portableSchema(schema: JsonSchema): JsonSchema {
  const flat = flattenRoot(schema)
  if (bareArrays(flat).length === 0) return flat
  const copy = structuredClone(flat)
  for (const array of bareArrays(copy)) array.items = {}
  return copy
}

/**
 * Anthropic refuses a whole request over an argument named like `$filter` or `ids[]`. As a pattern
 * that matches only itself, the argument keeps its name, so a call needs no translating back.
 */
export function anthropicSchema(schema: JsonSchema): JsonSchema {
  const portable = portableSchema(schema)
  const all = Object.entries(isObject(portable.properties) ? portable.properties : {})
  const odd = all.filter(([name]) => !ANTHROPIC_KEY.test(name))
  if (odd.length === 0) return portable
  const patterns = odd.map(([name, inner]) => [
    `^${name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`,
    inner,
  ])
  return {
    ...portable,
    properties: Object.fromEntries(all.filter(([name]) => ANTHROPIC_KEY.test(name))),
    patternProperties: {
      ...(portable.patternProperties as object),
      ...Object.fromEntries(patterns),
    },
  }
}

function bareArrays(root: JsonSchema): JsonSchema[] {
  const found: JsonSchema[] = []
  walkSchema(root, (schema) => {
    if (schema.items === undefined && [schema.type].flat().includes('array')) found.push(schema)
  })
  return found
}
