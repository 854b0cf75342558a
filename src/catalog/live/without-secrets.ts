import { isObject } from '../../common/json.js'
import {
  namesACredential,
  redactor,
  type Secrets,
  UNMISTAKABLE_LENGTH,
} from '../../upstream/secrets.js'
import type { Document } from '../document.js'

/** What a reader sees and no call depends on. */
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
