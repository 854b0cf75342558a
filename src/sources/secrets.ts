import { unescape as percentDecode } from 'node:querystring'
import { decodeText, escapeRegExp, fromBase64 } from '../common/bytes.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { canonicalJson, isObject } from '../common/json.js'

/** Values that must not be shown, each with what to show in its place. */
export type Secrets = ReadonlyMap<string, string>

export interface SourceSecrets {
  /** Hidden wherever they stand: in tools, results and errors. */
  credentials: Secrets
  /** Those and every variable's value. Hidden in errors and descriptions, on which no call depends. */
  secrets: Secrets
}

/** Shorter values are flags and counts. Hiding one in every sentence would give it away. */
const SHORTEST_CREDENTIAL = 4
const SHORTEST_SETTING = 6
const SHORTEST_PART = 8
const MESSAGE_LENGTH = 500

const CREDENTIAL_WORD =
  /^((\w*(token|secret|passw(or)?d|passphrase|(api|access|private)key)|key|credential|cookie)s?|pass|pwd?|psw|pin|pat|auth(orization)?|sig(nature)?|jwt|bearer)$/
/** `TOKEN_URL`, `KEY_FILE`, `MAX_TOKENS`, `SORT_KEY` and the shell's `PWD` are settings. */
const SETTING_NAME =
  /^(pwd$|(max|min|num) )|(^| )((path|file|dir|url|uri|host|domain|endpoint|port|mode|type|method|provider|name|user(name)?|email|ids?|header|region|model|version|limit|ttl|timeout|enabled|disabled|required|scopes?|issuer|audience|tenant)$|(max|output) tokens|(sort|partition|primary|foreign|range|project|space|team|cache|public) key)/
/** The value of a switch such as `AUTH`. */
const SWITCH =
  /^(true|false|none|null|on|off|yes|no|auto|(en|dis)abled|required|optional|basic|bearer|oauth2?)$/i
/** These are everyday words too, so they are hidden only where they stand as a password. */
const STOCK_PASSWORD =
  /^(postgres|mysql|redis|mongo|neo4j|admin|root|guest|user|test|example|password)$/i
/** A port, or a URL that ends in a list or a link, is no password even if an address follows it. */
const URL_PASSWORD =
  /(?<=\b[a-z][a-z\d+.-]{0,30}:\/\/[^\s/:@"[,;)<>|]{0,256}:)(?!\d+[/?#]|\d{2,5}[,;)<>|\\\]])[^\s"]{1,256}?(?=@(?![^\s/"]{0,256}@))/gi
/** `--api-key=…`, `Password="…";`, `?token=…`, `Authorization: Bearer …` or `"secret": "…"`. */
const ASSIGNMENT =
  /(?<![\w-])([\w-]+)["']?\s*[=:]\s*(?="([^"]+)"|'([^']+)'|((?:\w+ )?[^\s"';&,]+))/g
/** Letters and digits that run on too long for a word. */
const RANDOM_RUN = /(?<![a-z\d])(?=[a-z\d]*\d)(?=[a-z\d]*[a-z])[a-z\d]{16,}/gi

const wordsOf = (name: string) =>
  name
    .replace(/(?<=[a-z])(?=[A-Z])|[^A-Za-z]+/g, ' ')
    .trim()
    .toLowerCase()

function namesACredential(name: string): boolean {
  const words = wordsOf(name)
  return words.split(' ').some((word) => CREDENTIAL_WORD.test(word)) && !SETTING_NAME.test(words)
}

/**
 * A credential is a value under a name such as token, key or password, the password in a URL, or a
 * long run of letters and digits: any in a variable, and elsewhere one that is not hexadecimal, as ids are.
 *
 * @param variables The name and value of each variable that a source read.
 * @param given All that it is given, each with its name: a header's, a variable's or a flag's.
 */
export function secretsOf(
  variables: ReadonlyMap<string, string>,
  given: readonly (readonly [name: string, value: string])[],
): SourceSecrets {
  const settings = new Map([...variables].map(([name, value]) => [value, `\${${name}}`]))
  const credentials = new Map<string, string>()
  function add(value: string, label: string): void {
    if (credentials.has(value) || SWITCH.test(value)) return
    if (STOCK_PASSWORD.test(value)) {
      for (const before of ['password=', 'PASSWORD=', 'password: ', 'PASSWORD: '])
        credentials.set(before + value, before + label)
      return
    }
    credentials.set(value, label)
    // Several keys or cookies may share one value.
    for (const part of value.split(/[,;]\s*/)) {
      const inner = part.replace(/^[\w-]+=(?!=|$)/, '')
      if (inner.length >= SHORTEST_PART && /\d/.test(inner)) add(inner, label)
    }
    // A server may echo the token without its scheme, or the login that it decoded.
    const [, scheme, token] = /^(\w+) (\S+)$/.exec(value) ?? []
    if (token) add(token, label)
    const login = /^basic$/i.test(scheme ?? '') && fromBase64(token!)
    if (login) add(decodeText(login).replace(/^[^:]*:(?=.)|:$/, ''), label)
  }
  function scan(name: string, value: string, label: string): void {
    const passwords = value.match(URL_PASSWORD) ?? []
    if (namesACredential(name)) add(value, label)
    for (const password of passwords)
      for (const it of [password, percentDecode(password)]) add(it, HIDDEN)
    for (const [, inner, ...forms] of value.matchAll(ASSIGNMENT)) {
      const text = forms.find(Boolean)!
      if (namesACredential(inner!) && !text.startsWith('//')) add(text, `[${inner}]`)
    }
    const isPath = /^([~.]*[/\\]|[a-z]:\\)/i.test(value)
    if (isPath || (SETTING_NAME.test(wordsOf(name)) && !value.includes('://'))) return
    for (const run of value.replace(/^\w+:\/\/[^/]*/, '').match(RANDOM_RUN) ?? [])
      if (variables.has(name) || /[g-z]/i.test(run)) add(run, label)
  }

  for (const [name, value] of variables) scan(name, value, settings.get(value)!)
  for (const [name, value] of given) scan(name, value, `[${name.replace(/^-+/, '') || 'hidden'}]`)
  return { credentials, secrets: new Map([...settings, ...credentials]) }
}

const HIDDEN = '[hidden]'
/** What may turn up by chance inside another word or number. */
const COMMONPLACE = /^(.{0,7}|[A-Za-z]{0,15})$/s

/** A word may also start after an escape, such as `\n` or `%3D`. */
const WORD_START = String.raw`(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|%[0-9A-Fa-f]{2}))`

/** Hides secrets of at least `shortest` characters, also where they are escaped. */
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
  const patterns = forms.map((form) =>
    COMMONPLACE.test(form)
      ? `${WORD_START}${escapeRegExp(form)}(?![A-Za-z0-9])`
      : escapeRegExp(form),
  )
  const pattern = new RegExp(patterns.join('|'), 'g')
  return (text) => text.replace(pattern, (form) => labels.get(form)!)
}

function formsOf(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1)
  return [value, value.trim(), encodeURIComponent(value), json, json.replaceAll('/', '\\/')]
}

/** A server may know a password that toolsift never gave it. */
const withoutUrlPasswords = (text: string) =>
  text.includes('@')
    ? text.replace(URL_PASSWORD, (it) => (/^[[$<{*]/.test(it) ? it : HIDDEN))
    : text

/** For the text of a failure. */
export const hideSecrets = (text: string, secrets: Secrets = new Map()) =>
  withoutUrlPasswords(redactor(secrets)(text))

/** An upstream's failure, fit to show. It has no `cause`, which a logger would print unredacted. */
export function upstreamError(error: unknown, secrets?: Secrets): ToolsiftError {
  const message = hideSecrets(messageOf(error), secrets).replace(/\s+/g, ' ').trim()
  return new ToolsiftError('upstream_failed', message.slice(0, MESSAGE_LENGTH))
}

/** The keys of a schema that hold prose. */
const PROSE = /^(description|title|summary|default|examples?|\$comment|x-.*)$/
/** Under these, a key is an argument's or a schema's name, whatever it spells. */
const NAMES = /^(properties|patternProperties|\$defs|definitions|schemas)$/
/** A call depends on these, and a password such as `admin` may be part of one by chance. */
const IDENTIFIERS = /^(name|operationId|required|type|in|\$ref)$/

const unmistakable = (credentials: Secrets) =>
  redactor(new Map([...credentials].filter(([value]) => !COMMONPLACE.test(value))))

/** A source's tools without what the server repeats of its secrets, such as a connection string. */
export function toolsWithoutSecrets(
  tools: unknown,
  { credentials, secrets }: SourceSecrets,
): unknown {
  const hideCredentials = redactor(credentials, SHORTEST_CREDENTIAL)
  const hideSettings = redactor(secrets, SHORTEST_SETTING)
  const inValue = (text: string) => withoutUrlPasswords(hideCredentials(text))
  const inProse = (text: string) => inValue(hideSettings(text))
  const inIdentifier = unmistakable(credentials)

  function hide(inner: unknown, redact: typeof inValue, holdsNames = false): unknown {
    if (typeof inner === 'string') return redact(inner)
    if (typeof inner === 'number' && redact === inProse && redact(`${inner}`) !== `${inner}`)
      return null
    if (Array.isArray(inner)) return inner.map((item) => hide(item, redact))
    if (!isObject(inner)) return inner
    const entries = Object.entries(inner).map(([key, item]) => {
      if (holdsNames || redact === inProse) return [inIdentifier(key), hide(item, redact)]
      const within = PROSE.test(key) ? inProse : IDENTIFIERS.test(key) ? inIdentifier : inValue
      return [inIdentifier(key), hide(item, within, NAMES.test(key))]
    })
    return Object.fromEntries(entries)
  }
  return hide(tools, inValue)
}

/** The parts of a result that say what it is, or hold base64. */
const NOT_TEXT = /^\.(contentType|content\[\]\.(type|mimeType|data|resource\.(mimeType|blob)))$/
const DATA_URL = /^data:[^,]{0,200};base64,[\w+/=]*$/

/** A call's result without the source's credentials, or any URL's password. */
export function resultWithoutSecrets<Result>(result: Result, credentials: Secrets): Result {
  const redact = redactor(credentials, SHORTEST_CREDENTIAL)
  const inKey = unmistakable(credentials)
  function hide(value: unknown, path: string): unknown {
    if (typeof value === 'string')
      return NOT_TEXT.test(path) || DATA_URL.test(value)
        ? value
        : withoutUrlPasswords(redact(value))
    if (Array.isArray(value)) return value.map((item) => hide(item, `${path}[]`))
    if (!isObject(value)) {
      // A short number is far likelier a count than a PIN.
      const digits = String(value)
      return (digits.length >= SHORTEST_SETTING && credentials.get(digits)) || value
    }
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [inKey(key), hide(item, `${path}.${key}`)]),
    )
  }
  return hide(result, '') as Result
}

/** A model that writes back what it has read would replace the real password with this. */
export const holdsHiddenPassword = (args: unknown) => canonicalJson(args).includes(`:${HIDDEN}@`)
