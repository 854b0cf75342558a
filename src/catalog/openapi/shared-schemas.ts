import type { JsonSchema } from '../../tool/tool.js'
import { claimName } from './fields.js'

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
export const INLINE_SIZE = 100

/** Writes out each schema that is short or used once, and returns the rest as `$defs`. */
export function placeShared(all: readonly Shared[]): [string, JsonSchema][] {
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
