// What `toolsift login` saves: a file for each server's URL, which only its user can read.

import { chmod, mkdir, readFile, rm } from 'node:fs/promises'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthTokens,
} from '@modelcontextprotocol/client'
import type { Awaitable } from '../../common/async.js'
import { textId } from '../../common/hash.js'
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

/** The name is a hash, since a URL may hold a secret. */
const fileOf = (url: string) =>
  join(
    process.env.XDG_CONFIG_HOME || join(homedir(), '.config'),
    'toolsift/logins',
    `${textId(new URL(url).href)}.json`,
  )

/** A damaged file counts as none, since signing in again mends it. */
export async function readLogin(url: string): Promise<Login | undefined> {
  try {
    const login = JSON.parse(await readFile(fileOf(url), 'utf8'))
    return login.version === 1 && login.tokens.access_token ? login : undefined
  } catch {
    return undefined
  }
}

/** Replaces or removes a login while no other process does. A refresh token often works only once. */
export async function updateLogin(
  url: string,
  change: (login: Login | undefined) => Awaitable<Login | undefined>,
): Promise<Login | undefined> {
  const file = fileOf(url)
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  await chmod(dirname(file), 0o700)
  return underLock(file, async () => {
    const before = await readLogin(url)
    const after = await change(before)
    if (!after) await rm(file, { force: true })
    else if (after !== before)
      await (await import('atomically')).writeFile(file, JSON.stringify(after), { mode: 0o600 })
    return after
  })
}

export const isSameIssuer = (one: string, other: string) =>
  one.replace(/\/$/, '') === other.replace(/\/$/, '')

/** Under the time after which a lock's other takers give up. */
const REQUEST_MS = 15_000

export const oauthFetch = (url: string | URL, init?: RequestInit) =>
  limitedFetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) }, 1024 * 1024)
