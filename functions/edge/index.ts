import { waitUntil } from 'cloudflare:workers'
import * as z from 'zod'
import { messageOf } from '../../src/common/errors.js'
import { validate } from '../../src/common/validate.js'
import type { Api } from '../../src/http/app.js'
import { createApi } from '../../src/http/index.js'
import type { Store } from '../../src/store/store.js'
import { createUpstashStore } from '../../src/store/upstash-store.js'
import * as hooks from './hooks.js'
import kernel from './scan.wasm'
import table from './token-table.bin'

const secret = z.string('is not set; `wrangler secret put` sets it')
const optional = z
  .string()
  .trim()
  .transform((text) => text || undefined)
  .optional()

const list = optional.transform((text) => text?.split(/[\s,]+/))

const variables = z
  .object({
    UPSTASH_REDIS_REST_URL: secret,
    UPSTASH_REDIS_REST_TOKEN: secret,
    TOOLSIFT_PREFIX: optional,
    TOOLSIFT_JWT_ISSUER: optional,
    TOOLSIFT_JWT_AUDIENCE: optional,
    TOOLSIFT_JWT_JWKS_URI: optional,
    TOOLSIFT_JWT_SCOPES: list,
    TOOLSIFT_URL: optional.pipe(z.url().optional()),
    TOOLSIFT_ORIGINS: list,
    TOOLSIFT_LOG_QUERIES: z.union([z.boolean(), z.stringbool()]).optional(),
  })
  .refine(
    (env) => !env.TOOLSIFT_JWT_ISSUER === !(env.TOOLSIFT_JWT_AUDIENCE ?? env.TOOLSIFT_URL),
    'TOOLSIFT_JWT_ISSUER and TOOLSIFT_JWT_AUDIENCE must be set together, or TOOLSIFT_URL in place of the audience',
  )

let api: Api | undefined

function openApi(given: unknown): Api {
  const env = validate(variables, given, 'invalid_request', 'The Worker’s variables')
  const { UPSTASH_REDIS_REST_URL: url, UPSTASH_REDIS_REST_TOKEN: token } = env
  const { TOOLSIFT_JWT_ISSUER: issuer, TOOLSIFT_JWT_AUDIENCE: audience } = env
  return createApi({
    ...hooks,
    store: keptAlive(createUpstashStore({ url, token, prefix: env.TOOLSIFT_PREFIX })),
    encoder: { table, kernel },
    jwt: issuer
      ? {
          issuer,
          audience,
          url: env.TOOLSIFT_URL,
          jwksUri: env.TOOLSIFT_JWT_JWKS_URI,
          scopes: env.TOOLSIFT_JWT_SCOPES,
        }
      : undefined,
    origins: env.TOOLSIFT_ORIGINS,
    logQueries: env.TOOLSIFT_LOG_QUERIES,
    onRequest: (entry) => console.log(entry),
  })
}

/**
 * A Worker drops a request's I/O once it has answered, and the promise then never settles. A slow
 * read outlives its request by design, and later requests wait for it, so it is kept alive.
 */
function keptAlive(store: Store): Store {
  const kept = <Result>(work: Promise<Result>) => {
    waitUntil(Promise.allSettled([work]))
    return work
  }
  return {
    ...store,
    get: (key) => kept(store.get(key)),
    increment: (key, ttlMs) => kept(store.increment(key, ttlMs)),
  }
}

export default {
  async fetch(request: Request, env: unknown): Promise<Response> {
    try {
      api ??= openApi(env)
    } catch (error) {
      console.error(messageOf(error))
      const body = { error: { code: 'store_unavailable', message: messageOf(error) } }
      return Response.json(body, { status: 503 })
    }
    const answer = Promise.resolve(api.fetch(request))
    // Other requests may wait for what this one starts, so it must finish even if its client leaves.
    waitUntil(answer)
    return answer
  },
}
