// What lets an MCP host connect by URL alone: where to sign in, and which web pages may call.

import type { Context, Hono } from 'hono'
import { cors } from 'hono/cors'
import { ToolsiftError } from '../common/errors.js'
import type { JwtOptions } from './jwt.js'
import type { AppEnv } from './observe.js'

const METADATA = '/.well-known/oauth-protected-resource'

/** The server's public addresses, as given and without `/mcp`. */
export const urlsOf = ({ url = [] }: Pick<JwtOptions, 'url'> = {}) =>
  [url].flat().map((it) => it.replace(/(\/mcp)?\/*$/, ''))

/** The address that this request came to. Without a `url` that is the sender's word, and only goes back to it. */
function publicUrl(c: Context, jwt: JwtOptions): string {
  const { host, protocol } = new URL(c.req.url)
  const urls = urlsOf(jwt)
  const isSecure = protocol === 'https:' || c.req.header('x-forwarded-proto') === 'https'
  return (
    urls.find((it) => new URL(it).host === host) ??
    urls[0] ??
    `${isSecure ? 'https' : 'http'}://${host}`
  )
}

/** Serves RFC 9728's document in both places, since API Gateway may rename the header that points to it. */
export function publishSignIn(app: Hono<AppEnv>, jwt: JwtOptions): void {
  for (const path of [METADATA, `${METADATA}/mcp`]) {
    app.use(path, cors())
    app.get(path, (c) =>
      c.json({
        resource: `${publicUrl(c, jwt)}/mcp`,
        authorization_servers: [jwt.issuer],
        scopes_supported: jwt.scopes,
        bearer_methods_supported: ['header'],
      }),
    )
  }
}

export const challengeOf = (c: Context, jwt: JwtOptions | undefined) =>
  jwt
    ? `Bearer resource_metadata=${JSON.stringify(`${publicUrl(c, jwt)}${METADATA}/mcp`)}`
    : 'Bearer'

/** Lets pages of these origins call. MCP also has a server refuse any other page's request, key or no key. */
export function admitOrigins(app: Hono<AppEnv>, given: readonly string[], jwt?: JwtOptions): void {
  const origins = given.map((it) => it.replace(/\/+$/, '').toLowerCase())
  const own = urlsOf(jwt).map((it) => new URL(it).origin)
  app.use('/mcp', (c, next) => {
    const origin = c.req.header('origin')?.toLowerCase()
    const isOwn = origin?.replace(/^https?:\/\//, '') === new URL(c.req.url).host
    if (origin === undefined || isOwn || [...origins, ...own].includes(origin)) return next()
    throw new ToolsiftError(
      'forbidden',
      'This server does not answer pages from that origin. Add it to its origins.',
    )
  })
  if (origins.length === 0) return
  const exposeHeaders = ['WWW-Authenticate', 'Retry-After', 'X-Request-Id']
  for (const path of ['/mcp', '/v1/*'])
    app.use(path, cors({ origin: origins, exposeHeaders, maxAge: 600 }))
}
