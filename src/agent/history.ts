import type { Found } from '../call/search-tool.js'
import { isObject } from '../common/json.js'
import { SAFE_NAME } from '../tool/name.js'

/** One thing in a conversation that bears on its tools. Each adapter reads these from messages. */
export type Step = { user: string } | { loaded: readonly string[] } | { called: string }

export function lastUserText(steps: readonly Step[]): string | undefined {
  return steps.findLast((step) => 'user' in step)?.user
}

export function loadedNames(steps: readonly Step[]): string[] {
  return [...new Set(steps.flatMap((step) => ('loaded' in step ? step.loaded : [])))]
}

/** The text of a message's content, which every provider gives as a string or a list of parts. */
export function messageText(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === 'string' ? content : ''
  const texts = content.filter(isObject).map(({ text }) => text)
  return texts.filter((text) => typeof text === 'string').join('\n')
}

export function userStep(content: unknown): Step[] {
  const user = messageText(content).trim()
  return user ? [{ user }] : []
}

/** The loaded names, in the order of loading. Past `most`, the longest unused give way. */
export function replay(steps: readonly Step[], most: number): string[] {
  const lastUse = new Map<string, number>()
  let time = 0
  for (const step of steps) {
    if ('called' in step && lastUse.has(step.called)) lastUse.set(step.called, ++time)
    if (!('loaded' in step)) continue
    const names = step.loaded.filter((name) => SAFE_NAME.test(name)).slice(0, most)
    time++
    for (const name of names) lastUse.set(name, time)
    if (lastUse.size <= most) continue
    const oldestFirst = [...lastUse].sort(([, a], [, b]) => a - b)
    for (const [name] of oldestFirst.slice(0, lastUse.size - most)) lastUse.delete(name)
  }
  return [...lastUse.keys()]
}

/** Names alone, since the definitions reach the model as tools. */
export function writeFound({ tools, note }: Found, more: object = {}): string {
  return JSON.stringify({ loaded: tools.map(({ name }) => name), ...more, note: note || undefined })
}

/** What `writeFound` wrote. Any other text has loaded nothing. */
export function readFound(text: string): { loaded: string[]; note?: string } {
  try {
    const { loaded, note } = JSON.parse(text)
    return {
      loaded: Array.isArray(loaded) ? loaded.filter((name) => typeof name === 'string') : [],
      ...(typeof note === 'string' && { note }),
    }
  } catch {
    return { loaded: [] }
  }
}
