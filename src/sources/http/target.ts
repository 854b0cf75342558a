import { encodeText, toBase64 } from '../../common/bytes.js'
import { ToolsiftError } from '../../common/errors.js'
import { redactor } from '../secrets.js'

/** Where a source's requests go, and what every one of them carries. */
export interface HttpTarget {
  /** Its query is sent with each request, and a user and password as Basic authentication. */
  baseUrl: string
  /** An argument never replaces one of these. Default: none. */
  headers?: Readonly<Record<string, string>>
}

export interface Target {
  /** Without a user or password. */
  base: URL
  /** The base's path, with no slash at its end. */
  prefix: string
  headers: Headers
  /** Whether a URL is at or under the base. */
  holds(url: URL): boolean
  /** Blanks out what was configured, wherever a server has echoed it. */
  redact(text: string): string
}

/** Shorter values are versions and flags, and blanking them would garble a message. */
const SHORTEST_SECRET = 8

/** The runtime's own errors quote the value at fault, so none of them is passed on. */
export function openTarget({ baseUrl, headers: configured = {} }: HttpTarget): Target {
  const base = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined
  if (!base || !/^https?:$/.test(base.protocol)) {
    throw new ToolsiftError('upstream_failed', 'The source’s baseUrl is not an http or https URL.')
  }
  const headers = headersOf(configured, base)
  const prefix = base.pathname.replace(/\/+$/, '')
  const secrets = [
    ...[...headers.values()].flatMap((value) => [value, ...value.split(/[ ;=]+/)]),
    ...[base.password, base.host, prefix, ...prefix.split('/'), ...base.searchParams.values()],
  ]
  base.username = ''
  base.password = ''
  return {
    base,
    prefix,
    headers,
    holds: ({ origin, pathname }) =>
      origin === base.origin && `${pathname}/`.startsWith(`${prefix}/`),
    redact: (text) =>
      redactor(new Map(secrets.map((it) => [it, '[hidden]'])), SHORTEST_SECRET)(text),
  }
}

function headersOf(configured: Readonly<Record<string, string>>, base: URL): Headers {
  try {
    const headers = new Headers(configured)
    if ((base.username || base.password) && !headers.has('authorization')) {
      const login = encodeText(decodeURIComponent(`${base.username}:${base.password}`))
      headers.set('authorization', `Basic ${toBase64(login)}`)
    }
    return headers
  } catch {
    const message = 'One of the source’s headers or its login holds a character that HTTP forbids.'
    throw new ToolsiftError('upstream_failed', message)
  }
}
