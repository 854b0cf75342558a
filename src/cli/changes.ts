import type { AccessChanges } from '../access/changes.js'
import type { Changes } from '../snapshot/report.js'
import { print } from './output.js'

const NAMES_SHOWN = 8

export function printChanges(changes: Changes): void {
  for (const kind of ['added', 'changed', 'removed'] as const) {
    const names = changes[kind]
    const shown = [...names.slice(0, NAMES_SHOWN), ...(names.length > NAMES_SHOWN ? ['…'] : [])]
    if (names.length > 0) print(`  ${names.length} ${kind}: ${shown.join(', ')}`)
  }
}

/** Shown whole, since someone is about to approve them. */
export function printAccessChanges({ widened, narrowed, profiles }: AccessChanges): void {
  for (const { tool, change } of widened) print(`  wider: ${tool} ${change}`)
  for (const { tool, change } of narrowed) print(`  narrower: ${tool} ${change}`)
  for (const { profile, gains, losses } of profiles) {
    if (gains.length > 0) print(`  profile ${profile} gains: ${gains.join(', ')}`)
    if (losses.length > 0) print(`  profile ${profile} loses: ${losses.join(', ')}`)
  }
}
