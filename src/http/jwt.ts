import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from 'jose'
import * as z from 'zod'
import { type Caller, ROLES } from '../access/caller.js'
import { lazyAsync } from '../common/async.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { validate } from '../common/validate.js'

export interface JwtOptions {
  issuer: string
  audience: string | string[]
  /** Where the issuer's public keys are. Default: what its OpenID configuration says. */
  jwksUri?: string
}

const FETCH_TIMEOUT_MS = 3000
const CLOCK_TOLERANCE_S = 30

const claims = z.object({
  sub: z.string().optional(),
  toolsift_role: z.enum(ROLES).default('search'),
  toolsift_scopes: z
    .union([z.array(z.string()), z.string().transform((list) => list.split(' ').filter(Boolean))])
    .default([]),
  toolsift_profile: z.string().optional(),
})

/** Verifies tokens from the user's own issuer. */
export function createJwtChecker({
  issuer,
  audience,
  jwksUri,
}: JwtOptions): (token: string) => Promise<Caller> {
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
      id: granted.sub ?? issuer,
      role: granted.toolsift_role,
      scopes: granted.toolsift_scopes,
      profile: granted.toolsift_profile,
    }
  }
}

async function discoverKeys(issuer: string): Promise<string> {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`
  const response = await fetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) })
  if (!response.ok) throw new Error(`${url} answered HTTP ${response.status}`)
  return validate(z.object({ jwks_uri: z.url() }), await response.json(), 'issuer_unavailable', url)
    .jwks_uri
}
