import { getRequestListener } from '@hono/node-server'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { exportJWK, generateKeyPair } from 'jose'
import Provider from 'oidc-provider'
import { serveOnLoopback } from './mcp.js'

export const ROBOT = { clientId: 'robot', clientSecret: 'beep-boop-4711-beep' }

/**
 * A real authorisation server, at which Ann signs in and consents at once. `settings` may be changed
 * at any time. Tokens are JWTs, or with `format: 'opaque'` ones that it can revoke.
 */
export async function startIssuer(settings = {}) {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true })
  const grants = []
  const { url } = await serveOnLoopback(async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return provider.callback()(request, response)
    const { params } = await provider.interactionDetails(request, response)
    const grant = new provider.Grant({ accountId: 'ann', clientId: params.client_id })
    grant.addOIDCScope('offline_access tools')
    grant.addResourceScope(params.resource, 'tools')
    const outcome = settings.refuses
      ? { error: 'access_denied' }
      : { login: { accountId: 'ann' }, consent: { grantId: await grant.save() } }
    return provider.interactionFinished(request, response, outcome)
  })
  const provider = new Provider(url, {
    jwks: { keys: [await exportJWK(privateKey)] },
    cookies: { keys: ['cookie-key'] },
    scopes: ['offline_access', 'tools'],
    clients: [
      {
        client_id: ROBOT.clientId,
        client_secret: ROBOT.clientSecret,
        grant_types: ['client_credentials'],
        response_types: [],
        redirect_uris: [],
      },
    ],
    clockTolerance: 0,
    rotateRefreshToken: true,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: () => settings.claims,
    ttl: {
      ...Object.fromEntries(
        ['Grant', 'Interaction', 'RefreshToken', 'Session'].map((it) => [it, 600]),
      ),
      AccessToken: () => settings.seconds ?? 600,
      ClientCredentials: () => settings.seconds ?? 600,
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true, allowedPolicy: () => true },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, resource) => ({
          scope: 'tools',
          audience: settings.audience ?? resource,
          accessTokenFormat: settings.format ?? 'jwt',
        }),
      },
    },
  })
  provider.use(async (_, next) => {
    await next()
    await settings.beforeReply?.()
  })
  provider.on('grant.success', (context) => grants.push(context.oidc.params.grant_type))
  const issued = []
  for (const kind of ['access_token', 'client_credentials'])
    provider.on(`${kind}.saved`, (token) => issued.push(token))
  return {
    url,
    settings,
    /** The grant type of each token request that succeeded. */
    grants,
    /** The live opaque token in a request, if it is for this audience. */
    async tokenIn({ headers }, audience) {
      const text = headers.authorization?.replace('Bearer ', '')
      const token =
        text &&
        ((await provider.AccessToken.find(text)) ?? (await provider.ClientCredentials.find(text)))
      return token?.aud === audience ? token : undefined
    },
    revokeAccess: () => Promise.all(issued.map((token) => token.destroy())),
    revokeGrants: () =>
      Promise.all(
        issued.map(async ({ grantId }) => (await provider.Grant.find(grantId))?.destroy()),
      ),
  }
}

/** Follows a sign-in page as a browser would, and gives the callback's address without going there. */
export async function browse(page) {
  const cookies = new Map()
  let url = new URL(page)
  while (url.origin === new URL(page).origin) {
    const response = await fetch(url, {
      redirect: 'manual',
      headers: { cookie: [...cookies.values()].join('; ') },
    })
    for (const line of response.headers.getSetCookie())
      cookies.set(line.split('=')[0], line.split(';')[0])
    if (!response.headers.has('location')) throw new Error(await response.text())
    url = new URL(response.headers.get('location'), url)
  }
  return url
}

/** An MCP server that takes the issuer's opaque tokens. `whoami` repeats the one that it was sent, and `wipe` is destructive. */
export async function protectedServer(issuer) {
  const wiped = []
  const served = await serveOnLoopback(async (request, response) => {
    if (request.url.startsWith('/.well-known/oauth-protected-resource')) {
      const metadata = {
        resource: url,
        authorization_servers: [issuer.url],
        scopes_supported: ['tools'],
      }
      return response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify(metadata))
    }
    const token = await issuer.tokenIn(request, url)
    if (!token) return response.writeHead(401, { 'www-authenticate': 'Bearer' }).end()
    const say = (text) => ({ content: [{ type: 'text', text }] })
    const handler = createMcpHandler(() => {
      const server = new McpServer(
        { name: 'notes', version: '1' },
        { instructions: 'Read before you wipe.' },
      )
      server.registerTool(
        'whoami',
        { description: 'Name the signed-in user.', annotations: { readOnlyHint: true } },
        () => say(`${token.accountId ?? token.clientId} with ${request.headers.authorization}`),
      )
      server.registerTool(
        'wipe',
        { description: 'Erase every note.', annotations: { destructiveHint: true } },
        () => say(`wipe ${wiped.push(1)}`),
      )
      return server
    })
    return getRequestListener(handler.fetch, { overrideGlobalObjects: false })(request, response)
  })
  const url = `${served.url}/mcp`
  return { url, wiped }
}

/** What an MCP host keeps as it signs in. */
export function hostLogin() {
  const kept = {}
  const redirectUrl = 'http://127.0.0.1:9/callback'
  const keep = (name) => (value) => {
    kept[name] = value
  }
  return {
    kept,
    redirectUrl,
    clientMetadata: {
      client_name: 'host',
      application_type: 'native',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    clientInformation: () => kept.client,
    saveClientInformation: keep('client'),
    tokens: () => kept.tokens,
    saveTokens: keep('tokens'),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep('verifier'),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep('discovery'),
    redirectToAuthorization: keep('page'),
  }
}
