import { type Context, Hono } from 'hono'
import type { Caller } from '../access/caller.js'
import type { Admin } from '../admin/admin.js'
import { ToolsiftError } from '../common/errors.js'
import type { SearchService } from '../search/service.js'
import { adminRoutes } from './admin-routes.js'
import { type Authenticate, localOnly } from './authenticate.js'
import type { AppEnv } from './context.js'
import { errorReply } from './errors.js'
import { type ObserveOptions, observe } from './observe.js'
import { limitBody } from './read-request.js'
import { searchRoutes } from './search-routes.js'

export interface AppOptions extends ObserveOptions {
  search: SearchService
  /** Guards `/v1`. Default: `localOnly()`, which suits a server bound to loopback and no other. */
  authenticate?: Authenticate
  /** Adds the routes for administration. */
  admin?: Admin
  /** Answers `/mcp`, for callers who pass the same guard as `/v1`. */
  mcp?: (request: Request, caller: Caller | undefined) => Promise<Response>
  /** Hears of every failure that is the server's own. Default: `console.error`. */
  onError?: (error: unknown) => void
}

/**
 * The HTTP API, for any runtime that Hono supports.
 *
 * @example serve({ fetch: createApp({ search }).fetch, hostname: '127.0.0.1' })
 */
export function createApp(options: AppOptions): Hono<AppEnv> {
  const { search, admin, mcp, authenticate = localOnly(), onError = console.error } = options
  const app = new Hono<AppEnv>().use(observe(options))

  app.get('/', async (c) => (await import('./console.js')).consolePage(c))
  app.get('/healthz', (c) => c.json({ ok: true }))
  app.get('/openapi.json', async (c) => c.json((await import('./openapi.js')).describeApi()))

  for (const guarded of ['/v1/*', '/mcp']) {
    app.use(guarded, async (c, next) => {
      c.set('caller', await c.get('stopwatch')('auth', () => authenticate(c.req.raw)))
      await next()
    })
    app.on(['POST', 'PUT'], guarded, limitBody)
  }
  if (mcp) app.all('/mcp', (c) => mcp(c.req.raw, c.get('caller')))
  app.route('/v1', searchRoutes(search))
  if (admin) app.route('/v1', adminRoutes(admin))

  app.notFound((c) => errorReply(noRoute(app, c), c, onError))
  app.onError((error, c) => errorReply(error, c, onError))
  return app
}

function noRoute({ routes }: Hono<AppEnv>, c: Context): ToolsiftError {
  const methods = [
    ...new Set(
      routes
        .filter(({ path, handler }) => path === c.req.path && handler.length < 2)
        .map(({ method }) => method),
    ),
  ]
  if (methods.length === 0)
    return new ToolsiftError('not_found', 'There is no such route. /openapi.json lists them.')
  c.header('Allow', methods.join(', '))
  return new ToolsiftError(
    'method_not_allowed',
    `This route takes ${methods.join(' or ')}, not ${c.req.method}.`,
  )
}
