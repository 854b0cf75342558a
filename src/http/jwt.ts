import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from 'jose'
import * as z from 'zod'
import { type Caller, ROLES } from '../access/caller.js'
import { lazyAsync } from '../common/async.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { validate } from '../common/validate.js'
import { urlsOf } from './sign-in.js'

export interface JwtOptions {
  issuer: string
  /** What a token's `aud` must hold, unless it holds `url`. Give one of the two, or both. */
  audience?: string | string[]
  /** The server's public address. An MCP host asks the issuer for a token to this. */
  url?: string | string[]
  /** Where the issuer's public keys are. Default: what its OpenID or OAuth metadata says. */
  jwksUri?: string
  /** The OAuth scopes that a host should ask the issuer for. Default: none. */
  scopes?: string[]
}

const FETCH_TIMEOUT_MS = 3000
const CLOCK_TOLERANCE_S = 30

const names = z.union([
  z.array(z.string()),
  z.string().transform((list) => list.split(' ').filter(Boolean)),
])
const claims = z.object({
  sub: z.string().optional(),
  client_id: z.string().optional(),
  toolsift_role: z.enum(ROLES).default('search'),
  toolsift_scopes: names.default([]),
  toolsift_profile: z.string().optional(),
  // Some issuers write every claim of one's own as text.
  toolsift_run: z.union([z.boolean(), z.stringbool()]).optional(),
  toolsift_approve: names.optional(),
})

/** Verifies tokens from the user's own issuer. */
export function createJwtChecker(options: JwtOptions): (token: string) => Promise<Caller> {
  const { issuer, jwksUri } = options
  const audience = [
    options.audience ?? [],
    urlsOf(options).flatMap((it) => [it, `${it}/`, `${it}/mcp`]),
  ].flat()
  const keySet = lazyAsync(async () =>
    createRemoteJWKSet(new URL(jwksUri ?? (await discoverKeys(issuer))), {
      timeoutDuration: FETCH_TIMEOUT_MS,
    }),
  )
  const findKey: JWTVerifyGetKey = async (header, token) => {
    try {
      return await (await keySet())(header, token)
    } catch (cause) {
      const isTokensFault = [
        errors.JWKSNoMatchingKey,
        errors.JWKSMultipleMatchingKeys,
        errors.JOSENotSupported,
      ].some((type) => cause instanceof type)
      if (isTokensFault) throw cause
      throw new ToolsiftError(
        'issuer_unavailable',
        `Cannot fetch the keys of ${issuer}: ${messageOf(cause)}`,
        { cause },
      )
    }
  }

  return async (token) => {
    const checks = { issuer, audience, requiredClaims: ['exp'], clockTolerance: CLOCK_TOLERANCE_S }
    const { payload } = await jwtVerify(token, findKey, checks).catch((cause: unknown) => {
      if (cause instanceof ToolsiftError) throw cause
      throw new ToolsiftError('unauthorized', `The token is not valid: ${messageOf(cause)}`, {
        cause,
      })
    })
    const granted = validate(claims, payload, 'unauthorized', 'The token')
    return {
      id: granted.sub || granted.client_id || issuer,
      role: granted.toolsift_role,
      scopes: granted.toolsift_scopes,
      profile: granted.toolsift_profile,
      ...(granted.toolsift_run && { run: true }),
      ...(granted.toolsift_approve && { approve: granted.toolsift_approve }),
    }
  }
}

/** An issuer may publish OpenID's document, or only RFC 8414's. */
async function discoverKeys(issuer: string): Promise<string> {
  const { origin, pathname } = new URL(issuer)
  const path = pathname.replace(/\/$/, '')
  const get = (url: string) => fetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) })
  const url = `${origin}${path}/.well-known/openid-configuration`
  const first = await get(url)
  const response = first.ok
    ? first
    : await get(`${origin}/.well-known/oauth-authorization-server${path}`)
  if (!response.ok) throw new Error(`${url} answered HTTP ${first.status}`)
  return validate(z.object({ jwks_uri: z.url() }), await response.json(), 'issuer_unavailable', url)
    .jwks_uri
}
