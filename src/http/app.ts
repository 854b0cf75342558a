import { Hono } from 'hono'
import type { Caller } from '../access/caller.js'
import { ToolsiftError } from '../common/errors.js'
import type { LoadRequest, SearchRequest } from '../search/request.js'
import type { SearchService } from '../search/service.js'
import { type Authenticate, localOnly } from './authenticate.js'
import { errorReply } from './errors.js'
import { limitBody, readBody, readListQuery } from './read-request.js'

export interface AppOptions {
  search: SearchService
  /** Guards `/v1`. Default: `localOnly`, which suits a server bound to loopback and no other. */
  authenticate?: Authenticate
  /** Hears of every failure that is the server's own. Default: `console.error`. */
  onError?: (error: unknown) => void
}

export type AppEnv = { Variables: { caller: Caller | undefined } }

/**
 * The HTTP API, for any runtime that Hono supports.
 *
 * @example serve({ fetch: createApp({ search }).fetch, hostname: '127.0.0.1' })
 */
export function createApp({
  search,
  authenticate = localOnly,
  onError = console.error,
}: AppOptions): Hono<AppEnv> {
  const app = new Hono<AppEnv>()

  app.get('/healthz', (c) => c.json({ ok: true }))
  app.get('/openapi.json', async (c) => c.json((await import('./openapi.js')).describeApi()))

  app.use('/v1/*', async (c, next) => {
    c.set('caller', await authenticate(c.req.raw))
    await next()
  })
  app.post('/v1/*', limitBody)

  app.post('/v1/search', async (c) =>
    c.json(await search.search(await readBody<SearchRequest>(c), c.get('caller'))),
  )
  app.get('/v1/tools', async (c) =>
    c.json(await search.listTools(readListQuery(c), c.get('caller'))),
  )
  app.post('/v1/tools/load', async (c) =>
    c.json(await search.loadTools(await readBody<LoadRequest>(c), c.get('caller'))),
  )
  app.get('/v1/status', async (c) => c.json(await search.status(c.get('caller'))))

  app.notFound((c) => {
    const methods = app.routes.filter(({ path }) => path === c.req.path).map(({ method }) => method)
    if (methods.length === 0)
      throw new ToolsiftError('not_found', 'There is no such route. /openapi.json lists them.')
    c.header('Allow', methods.join(', '))
    throw new ToolsiftError(
      'method_not_allowed',
      `This route takes ${methods.join(' or ')}, not ${c.req.method}.`,
    )
  })
  app.onError((error, c) => errorReply(error, c, onError))
  return app
}
