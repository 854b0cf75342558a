import * as z from 'zod'
import { validate } from '../../src/common/validate.js'

const secret = z.string('is not set; `wrangler secret put` sets it')
const optional = z
  .string()
  .trim()
  .transform((text) => text || undefined)
  .optional()

const variables = z
  .object({
    UPSTASH_REDIS_REST_URL: secret,
    UPSTASH_REDIS_REST_TOKEN: secret,
    TOOLSIFT_PREFIX: optional,
    TOOLSIFT_JWT_ISSUER: optional,
    TOOLSIFT_JWT_AUDIENCE: optional,
    TOOLSIFT_JWT_JWKS_URI: optional,
    TOOLSIFT_LOG_QUERIES: z.union([z.boolean(), z.stringbool()]).optional(),
  })
  .refine(
    (env) => !env.TOOLSIFT_JWT_ISSUER === !env.TOOLSIFT_JWT_AUDIENCE,
    'TOOLSIFT_JWT_ISSUER and TOOLSIFT_JWT_AUDIENCE must be set together',
  )

/** Reads the Worker's variables and secrets. */
export function readSettings(given: unknown) {
  const env = validate(variables, given, 'invalid_request', 'The Worker’s variables')
  const { TOOLSIFT_JWT_ISSUER: issuer, TOOLSIFT_JWT_AUDIENCE: audience } = env
  return {
    upstash: {
      url: env.UPSTASH_REDIS_REST_URL,
      token: env.UPSTASH_REDIS_REST_TOKEN,
      prefix: env.TOOLSIFT_PREFIX,
    },
    jwt: issuer && audience ? { issuer, audience, jwksUri: env.TOOLSIFT_JWT_JWKS_URI } : undefined,
    logQueries: env.TOOLSIFT_LOG_QUERIES,
  }
}
