// What `toolsift login` saves: a file for each source and URL, which only its user can read.

import { chmod, mkdir, readFile, rm } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthTokens,
} from '@modelcontextprotocol/client'
import type { Source } from '../../catalog/config/schema.js'
import type { Awaitable } from '../../common/async.js'
import { textId } from '../../common/hash.js'
import { finishBeforeExit } from '../../common/shutdown.js'
import { underLock } from '../../store/file-store.js'
import { limitedFetch } from '../download.js'

export interface Login {
  version: 1
  /** The authorisation server at the sign-in. The refresh token goes to no other, whatever the MCP server names later. */
  issuer: string
  metadata?: AuthorizationServerMetadata
  resource?: string
  client: OAuthClientInformationMixed
  tokens: Tokens
}

export interface Tokens extends OAuthTokens {
  /** By `Date.now()`: a little before the access token expires. */
  renewAt?: number
}

const RENEW_EARLY_MS = 60_000

export function withRenewal(tokens: OAuthTokens): Tokens {
  const lifeMs = 1000 * (tokens.expires_in ?? Number.NaN)
  return lifeMs >= 0
    ? { ...tokens, renewAt: Date.now() + lifeMs - Math.min(RENEW_EARLY_MS, lifeMs / 4) }
    : tokens
}

/** Two sources may have one URL, and other scopes or other rules on who may borrow the login. */
export type LoginKey = Pick<Source, 'name' | 'url'>

/** The name is a hash, since a URL may hold a secret. */
const fileOf = ({ name, url }: LoginKey) =>
  join(
    process.env.XDG_CONFIG_HOME || join(homedir(), '.config'),
    'toolsift/logins',
    `${textId(`${new URL(url!).href} ${name}`)}.json`,
  )

/** A damaged file counts as none, since signing in again mends it. */
export async function readLogin(source: LoginKey): Promise<Login | undefined> {
  try {
    const login = JSON.parse(await readFile(fileOf(source), 'utf8'))
    return login.version === 1 && login.tokens.access_token ? login : undefined
  } catch {
    return undefined
  }
}

/** Replaces or removes a login while no other process does. A refresh token often works only once. */
export async function updateLogin(
  source: LoginKey,
  change: (login: Login | undefined) => Awaitable<Login | undefined>,
): Promise<Login | undefined> {
  const file = fileOf(source)
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  await chmod(dirname(file), 0o700)
  const updating = underLock(file, async () => {
    const before = await readLogin(source)
    const after = await change(before)
    if (!after) await rm(file, { force: true })
    else if (after !== before)
      await (await import('atomically')).writeFile(file, JSON.stringify(after), { mode: 0o600 })
    return after
  })
  return finishBeforeExit(updating)
}

export const isSameIssuer = (one: string, other: string) =>
  one.replace(/\/$/, '') === other.replace(/\/$/, '')

/** Under the time after which a lock's other takers give up. */
const REQUEST_MS = 15_000

export const oauthFetch = (url: string | URL, init?: RequestInit) =>
  limitedFetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) }, 1024 * 1024)
