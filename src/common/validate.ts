import type * as z from 'zod'
// Reached as `z.core.toDotPath`, it would pull every locale into a bundle.
import { toDotPath } from 'zod/v4/core'
import { type ErrorCode, ToolsiftError } from './errors.js'

const ISSUES_SHOWN = 3
const MESSAGE_LENGTH = 300

/** Parses `value`, or throws one line that names the place, the field and the fault. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  code: ErrorCode,
  place?: string | (() => string),
): z.output<Schema> {
  const parsed = schema.safeParse(value)
  if (parsed.success) return parsed.data
  const faults = parsed.error.issues.slice(0, ISSUES_SHOWN).map(describeIssue).join('; ')
  const where = typeof place === 'function' ? place() : place
  throw new ToolsiftError(code, where ? `${where}: ${faults}` : faults)
}

function describeIssue({ path, message }: z.core.$ZodIssue): string {
  const text = path.length > 0 ? `${toDotPath(path)}: ${message}` : message
  return text.slice(0, MESSAGE_LENGTH)
}
