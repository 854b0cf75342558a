import type { Document } from '../catalog/document.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { isObject } from '../common/json.js'

/** Values that must not be shown, each with what to show in its place. */
export type Secrets = ReadonlyMap<string, string>

/** A value this long is no ordinary word, so it is hidden wherever it stands. */
const UNMISTAKABLE_LENGTH = 16
const MESSAGE_LENGTH = 500
/** What may turn up by chance inside another word or number. */
const COMMONPLACE = /^(.{0,7}|[A-Za-z]{0,15})$/s

/** Whether a name, or a label made of it, is surely a credential's. `MAX_TOKENS` and `SORT_KEY` are not. */
export const namesACredential = (name: string) =>
  /(token|secret|passw(or)?d|(api|access|secret|private).?key|(\b|_)(pat|pass|pwd|pin))\W*$/i.test(
    name,
  )

/** Hides secrets of at least `shortest` characters, also where they are escaped or partly quoted. */
export function redactor(secrets: Secrets, shortest = 1): (text: string) => string {
  const labels = new Map(
    [...secrets].flatMap(([value, label]) =>
      formsOf(value)
        .filter((form) => form.length >= shortest)
        .map((form) => [form, label] as const),
    ),
  )
  if (labels.size === 0) return (text) => text
  const forms = [...labels.keys()].sort((a, b) => b.length - a.length)
  const pattern = new RegExp(forms.map(patternOf).join('|'), 'g')
  return (text) => text.replace(pattern, (form) => labels.get(form)!)
}

/** An upstream's failure, fit to show. It has no `cause`, which a logger would print unredacted. */
export function upstreamError(error: unknown, secrets: Secrets = new Map()): ToolsiftError {
  const message = redactor(secrets)(messageOf(error)).replace(/\s+/g, ' ').trim()
  return new ToolsiftError('upstream_failed', message.slice(0, MESSAGE_LENGTH))
}

function formsOf(value: string): string[] {
  const parts = value.split(/[\s/?&=:@#]+/).filter((part) => part.length >= UNMISTAKABLE_LENGTH)
  const json = JSON.stringify(value).slice(1, -1)
  const escaped = [encodeURIComponent(value), json, json.replaceAll('/', '\\/')]
  return [value, value.trim(), ...escaped, ...parts]
}

function patternOf(form: string): string {
  const literal = form.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  return COMMONPLACE.test(form) ? `(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])` : literal
}

/** The keys of a schema that hold prose, on which no call depends. */
const PROSE = /^(description|title|summary|default|examples?|\$comment|x-.*)$/
/** Under these, a key is an argument's or a schema's name, whatever it spells. */
const NAMES = /^(properties|patternProperties|\$defs|definitions|schemas)$/
/** Shorter values are flags and counts. Hiding one in every sentence would give it away. */
const SHORTEST_CREDENTIAL = 4
const SHORTEST_SETTING = 6

/**
 * A server may repeat what it was given, such as a connection string in a description. Outside
 * prose, a short setting or a plain word stays: a region in an `enum` is part of the tool.
 */
export function withoutSecrets({ value, locate }: Document, secrets: Secrets): Document {
  if (secrets.size === 0) return { value, locate }
  const credentials = [...secrets].filter(([, label]) => namesACredential(label))
  const unusual = credentials.filter(([secret]) => /[^A-Za-z]/.test(secret))
  const hiding = (shortest: number, alsoShorter: typeof credentials) => {
    const long = redactor(secrets, shortest)
    const short = redactor(new Map(alsoShorter), SHORTEST_CREDENTIAL)
    return (text: string) => short(long(text))
  }
  const inProse = hiding(SHORTEST_SETTING, credentials)
  const anywhere = hiding(UNMISTAKABLE_LENGTH, unusual)

  function hide(inner: unknown, isProse: boolean, holdsNames = false): unknown {
    const redact = isProse ? inProse : anywhere
    if (typeof inner === 'string') return redact(inner)
    if (typeof inner === 'number' && isProse && redact(`${inner}`) !== `${inner}`) return null
    if (Array.isArray(inner)) return inner.map((item) => hide(item, isProse))
    if (!isObject(inner)) return inner
    const entries = Object.entries(inner).map(([key, item]) => [
      anywhere(key),
      holdsNames ? hide(item, isProse) : hide(item, isProse || PROSE.test(key), NAMES.test(key)),
    ])
    return Object.fromEntries(entries)
  }
  return { value: hide(value, false), locate }
}
