import type { HttpArgument } from '../../tool/http-operation.js'
import { claimName } from './fields.js'
import { SAFE_ARGUMENT } from './keywords.js'
import type { Input } from './parameters.js'

/** Leaves room for a number at the end. */
const STEM_LENGTH = 56

/** Gives each input a safe name of its own. In a clash, the later one is prefixed with its place. */
export function placesOf(inputs: readonly Input[]): HttpArgument[] {
  const wanted = inputs.map(({ goes: { name } }) => (isUsable(name) ? name : safeName(name)))
  const taken = new Set(wanted)
  const used = new Set<string>()
  return inputs.map(({ goes }, i) => {
    const own = wanted[i]!
    const prefix = goes.in === 'field' ? 'body' : goes.in
    const argument = used.has(own) ? claimName(safeName(`${prefix}_${own}`), taken) : own
    used.add(own)
    return argument === goes.name ? goes : { ...goes, argument }
  })
}

/** Validators drop a property named `__proto__`. */
function isUsable(name: string): boolean {
  return SAFE_ARGUMENT.test(name) && name !== '__proto__'
}

function safeName(name: string): string {
  return (name.match(/[A-Za-z0-9.-]+/g) ?? ['value']).join('_').slice(0, STEM_LENGTH)
}
