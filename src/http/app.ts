import { type Context, Hono } from 'hono'
import type { Caller } from '../access/caller.js'
import { ANONYMOUS, hasRole } from '../access/caller.js'
import type { Awaitable } from '../common/async.js'
import { lazyAsync } from '../common/async.js'
import { RateLimited, STATUS, ToolsiftError } from '../common/errors.js'
import type { Engine } from '../engine.js'
import type { Gateway } from '../mcp/gateway.js'
import type { McpRequest } from '../mcp/server.js'
import type { SearchService } from '../search/service.js'
import type { Authenticate } from './authenticate.js'
import { localOnly, withCredentials } from './authenticate.js'
import type { JwtOptions } from './jwt.js'
import type { AppEnv, ObserveOptions } from './observe.js'
import { observe } from './observe.js'
import { limitBody } from './read-request.js'
import type { Route } from './routes.js'
import { ADMIN_ROUTES, CALL_ROUTES, SEARCH_ROUTES } from './routes.js'
import { admitOrigins, challengeOf, publishSignIn } from './sign-in.js'

interface ServerOptions extends ObserveOptions {
  /** Hears of every failure that is the server's own. Default: `console.error`. */
  onError?: (error: unknown) => void
}

export interface AppOptions extends ServerOptions {
  search: SearchService
  /** Guards `/v1`. Default: `localOnly()`, which suits a server bound to loopback and no other. */
  authenticate?: Authenticate
}

export interface HttpOptions extends ServerOptions {
  /** Also accepts tokens from this issuer. */
  jwt?: JwtOptions
  /** The origins of web pages that may call it with a key or token. Default: none. */
  origins?: readonly string[]
  /** Serves programs on this machine with no key, as this caller. Only for a server bound to loopback. */
  keyless?: Partial<Caller>
  /** The scopes of a keyless caller that names none. Default: none. */
  scopes?: readonly string[]
}

export type Api = Hono<AppEnv> & {
  /** Loads the snapshot, the keys and the model side by side. It never fails: a request reports that. */
  warmUp(): Promise<void>
}

type AnswerMcp = (request: McpRequest) => Promise<Response>

/**
 * The search routes over any search, without keys or administration.
 *
 * @example serve({ fetch: createApp({ search }).fetch, hostname: '127.0.0.1' })
 */
export function createApp(options: AppOptions): Hono<AppEnv> {
  return serveRoutes(SEARCH_ROUTES, () => options, options.authenticate ?? localOnly(), options)
}

/**
 * An engine over HTTP. If it cannot be opened, the request is told why, and the next one tries again.
 *
 * @param calls Makes it a gateway, which runs tools and has no administration. `elsewhere` only
 * describes the routes that run them, for a deployment in which another function answers those.
 */
export function serveEngine(
  open: () => Awaitable<Engine>,
  options: HttpOptions,
  calls?: (() => Awaitable<Gateway>) | 'elsewhere',
): Api {
  const gateway = calls === 'elsewhere' ? undefined : calls
  const { jwt, keyless, scopes = [], onError = console.error } = options
  const opened = async () => open()
  /** No key can be checked yet, and a catalog's fault may name hidden tools. The log gets the cause. */
  function hideCause(cause: unknown): never {
    if (!(cause instanceof ToolsiftError) || cause.code === 'store_unavailable') throw cause
    onError(cause)
    throw new ToolsiftError(cause.code, 'The server cannot start. Its log has the cause.')
  }
  /** Administration can name any tool, so it is open only while no tool is hidden from this caller. */
  async function localCaller(caller: Caller): Promise<Caller> {
    if (gateway) return caller
    const seesAll = !caller.profile && (await (await open()).seesEverything(caller.scopes))
    return { ...caller, role: seesAll ? 'admin' : 'feedback' }
  }
  const guard = keyless
    ? localOnly(() => localCaller({ scopes, ...keyless }))
    : withCredentials(async (key) => (await open()).checkKey(key), jwt)
  async function authenticate(request: Request) {
    if (!keyless) await opened().catch(hideCause)
    return guard(request)
  }
  const searchOverMcp = lazyAsync(async () => {
    const [{ createSearchEndpoint }, { answerOverHttp }] = await Promise.all([
      import('../mcp/find-tools.js'),
      import('../mcp/server.js'),
    ])
    return answerOverHttp.bind(undefined, createSearchEndpoint(await open(), onError))
  })
  const mcp: AnswerMcp = async (request) =>
    (gateway ? (await gateway()).answerMcp : await searchOverMcp())(request)
  const app = gateway
    ? serveRoutes<Engine & { gateway: Gateway }>(
        [...SEARCH_ROUTES, ...CALL_ROUTES],
        async () => ({ ...(await open()), gateway: await gateway() }),
        authenticate,
        options,
        { mcp },
      )
    : serveRoutes<Engine>([...SEARCH_ROUTES, ...ADMIN_ROUTES], open, authenticate, options, {
        mcp,
        alsoDescribed: calls && CALL_ROUTES,
      })
  return Object.assign(app, {
    async warmUp() {
      await opened()
        .then((engine) => engine.warmUp())
        .catch(onError)
    },
  })
}

function serveRoutes<Backend>(
  routes: readonly Route<Backend>[],
  open: () => Awaitable<Backend>,
  authenticate: Authenticate,
  options: HttpOptions,
  { mcp, alsoDescribed = [] }: { mcp?: AnswerMcp; alsoDescribed?: readonly Route<never>[] } = {},
): Hono<AppEnv> {
  const { jwt, keyless, origins = [] } = options
  const app = new Hono<AppEnv>().use(observe(options))
  app.get('/', consolePage)
  app.get('/healthz', (c) => c.json({ ok: true }))
  app.get('/openapi.json', async (c) =>
    c.json((await import('./openapi.js')).describeApi([...routes, ...alsoDescribed])),
  )
  if (jwt && !keyless) publishSignIn(app, jwt)
  if (mcp && !keyless) admitOrigins(app, origins, jwt)
  for (const guarded of ['/v1/*', '/mcp']) {
    app.use(guarded, async (c, next) => {
      c.set('caller', await c.get('stopwatch')('auth', () => authenticate(c.req.raw)))
      await next()
    })
    app.on(['POST', 'PUT'], guarded, limitBody)
  }
  if (mcp)
    app.all('/mcp', (c) =>
      mcp({
        request: c.req.raw,
        caller: c.get('caller'),
        countAgain: async () => authenticate(c.req.raw),
        auditApart: c.get('auditApart'),
      }),
    )
  for (const { method, path, role = 'search', answer } of routes) {
    app.on(method, path, async (c) => {
      const caller = c.get('caller')
      if (!hasRole(caller ?? ANONYMOUS, role))
        throw new ToolsiftError('forbidden', `This route needs the ${role} role.`)
      return c.json(await answer(c, await open(), caller))
    })
  }
  app.notFound((c) => errorReply(noRoute(app, c), c, options))
  app.onError((error, c) => errorReply(error, c, options))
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

/** The one place where an error becomes a reply. The text of an unforeseen one stays on the server. */
function errorReply(
  error: unknown,
  c: Context<AppEnv>,
  { onError = console.error, jwt }: HttpOptions,
): Response {
  const known = error instanceof ToolsiftError
  const status = known ? STATUS[error.code] : 500
  if (status >= 500) onError(error)
  const { code, message } = known
    ? error
    : { code: 'internal', message: 'Something went wrong. The server’s log has the cause.' }
  if (error instanceof RateLimited) {
    c.header('Retry-After', String(error.retryAfterSeconds))
    c.set('outcome', { ...c.get('outcome'), keyId: error.keyId })
  }
  if (status === 401) c.header('WWW-Authenticate', challengeOf(c, jwt))
  const { action, outcome = code } = c.get('outcome')
  c.set('outcome', { ...c.get('outcome'), ...(action && { outcome }), error: code })
  return c.json({ error: { code, message } }, status)
}

/** The page holds no data, so it needs no key. It gets all that it shows from `/v1`. */
async function consolePage(c: Context): Promise<Response> {
  const { PAGE } = await import('./console.generated.js')
  // This runs the page's own script and style, lets it call this server, and allows nothing else.
  const policy = [
    "default-src 'none'",
    `script-src ${PAGE.scriptHash}`,
    `style-src ${PAGE.styleHash}`,
    'img-src data:',
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ')

  return c.html(PAGE.html, 200, {
    'Content-Security-Policy': policy,
    'Cache-Control': 'no-cache',
    'X-Content-Type-Options': 'nosniff',
  })
}
