import * as z from 'zod'
import { toDotPath } from 'zod/v4/core'
import { ToolsiftError } from '../../common/errors.js'
import type { Document, JsonPath } from '../document.js'

/** Parses a value of a config, or throws its first fault with the place of the very key. */
export function checkConfig<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  path: JsonPath,
  { locate }: Pick<Document, 'locate'>,
): z.output<Schema> {
  const parsed = schema.safeParse(value)
  if (parsed.success) return parsed.data
  const { issues } = parsed.error
  const unknown = issues.find((issue) => issue.code === 'unrecognized_keys')
  const at = [
    ...path,
    ...((unknown ?? issues[0]!).path as JsonPath),
    ...(unknown?.keys.slice(0, 1) ?? []),
  ]
  const known = schema instanceof z.ZodObject ? Object.keys(schema.shape) : []
  const fault = unknown
    ? `unknown key. The keys here are ${known.filter((key) => !/^(load|\$schema)$/.test(key)).join(', ')}`
    : issues[0]!.message
  const parts = [locate(at), toDotPath(at), fault]
  throw new ToolsiftError('invalid_catalog', `${parts.filter(Boolean).join(': ')}.`)
}
