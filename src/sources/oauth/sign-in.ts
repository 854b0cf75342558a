import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import {
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
} from '@modelcontextprotocol/client'
import { encodeText, toBase64 } from '../../common/bytes.js'
import { endsWithin } from '../../common/deadline.js'
import { isLoopback } from '../../common/loopback.js'
import type { ResolvedSource } from '../resolve.js'
import type { Login, LoginKey } from './logins.js'
import { isSameIssuer, oauthFetch, updateLogin, withRenewal } from './logins.js'

export interface SignInOptions {
  /** Gets the page at which the person signs in. */
  show(page: URL): unknown
  /** How long to wait for them. */
  timeoutMs: number
}

/** Signs a person in to an MCP server, and saves the login. Gives the issuer. */
export async function signIn(
  { name, url, headers, oauth = {} }: ResolvedSource,
  { show, timeoutMs }: SignInOptions,
): Promise<string> {
  const state = crypto.randomUUID()
  const callback = await listenForCallback(state, oauth.callbackPort)
  let client: OAuthClientInformationMixed | undefined = oauth.clientId
    ? { client_id: oauth.clientId, client_secret: oauth.clientSecret }
    : undefined
  let [verifier, resource, discovery, tokens]: [
    string,
    string?,
    OAuthDiscoveryState?,
    OAuthTokens?,
  ] = ['']
  const issuer = () =>
    discovery!.authorizationServerMetadata?.issuer ?? discovery!.authorizationServerUrl

  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: 'toolsift',
      application_type: 'native',
      redirect_uris: [callback.url],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    state: () => state,
    discoveryState: () => discovery,
    saveDiscoveryState(found) {
      discovery = found
      if (oauth.issuer && !isSameIssuer(oauth.issuer, issuer()))
        throw new Error(`it names the issuer ${issuer()}, and the config has ${oauth.issuer}`)
    },
    clientInformation: () => client,
    saveClientInformation: (registered) => {
      client = registered
    },
    codeVerifier: () => verifier,
    saveCodeVerifier: (made) => {
      verifier = made
    },
    saveResourceUrl: (named) => {
      resource = named
    },
    tokens: () => undefined,
    saveTokens: (issued) => {
      tokens = issued
    },
    async redirectToAuthorization(page) {
      // The server chooses this address, and the system would open any kind.
      if (page.protocol !== 'https:' && !(page.protocol === 'http:' && isLoopback(page.hostname)))
        throw new Error('its sign-in page is not at an https address')
      await show(page)
    },
  }

  try {
    const challenge = await challengeOf(url!, headers)
    const options = {
      serverUrl: url!,
      resourceMetadataUrl: challenge.resourceMetadataUrl,
      scope: oauth.scope ?? challenge.scope,
      fetchFn: oauthFetch,
    }
    await auth(provider, options)
    if (!(await endsWithin(timeoutMs, callback.answer)))
      throw new Error(`nobody signed in within ${timeoutMs / 1000} s`)
    const answer = await callback.answer
    const authorizationCode = answer.get('code')
    if (!authorizationCode)
      throw new Error(
        `the sign-in was refused: ${answer.get('error_description') ?? answer.get('error')}`,
      )
    await auth(provider, { ...options, authorizationCode, iss: answer.get('iss') ?? undefined })
  } finally {
    callback.close()
  }
  const { id_token, ...kept } = tokens!
  const metadata = discovery!.authorizationServerMetadata
  await updateLogin({ name, url }, () => ({
    version: 1,
    issuer: issuer(),
    metadata,
    resource,
    client: client!,
    tokens: withRenewal(kept),
  }))
  return issuer()
}

/** A server's 401 may say where its metadata is, and which scopes it needs. */
async function challengeOf(url: string, headers: Record<string, string>) {
  const response = await oauthFetch(url, {
    method: 'POST',
    redirect: 'manual',
    headers: {
      ...headers,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
  })
  await response.body?.cancel()
  return extractWWWAuthenticateParams(response)
}

/** Any web page can send a request here, so one with another `state` is turned away, and the wait goes on. */
async function listenForCallback(state: string, port = 0) {
  const server = createServer((request, response) => {
    const [path, query] = request.url!.split(/\?(.*)/s)
    const answer = new URLSearchParams(query)
    const isOurs = path === '/callback' && answer.get('state') === state
    response.writeHead(isOurs ? 200 : 400, {
      'content-type': 'text/plain; charset=utf-8',
      connection: 'close',
    })
    response.end(
      isOurs
        ? 'You can close this page, and go back to toolsift.'
        : 'This is not the sign-in that toolsift is waiting for.',
    )
    if (isOurs) server.emit('answer', answer)
  }).listen(port, '127.0.0.1')
  await once(server, 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`,
    answer: once(server, 'answer').then(([answer]) => answer as URLSearchParams),
    close: () => server.close().closeAllConnections(),
  }
}

/** Forgets a login, and asks its issuer to revoke it. */
export async function signOut(source: LoginKey): Promise<'none' | 'revoked' | 'forgotten'> {
  let login: Login | undefined
  await updateLogin(source, (saved) => {
    login = saved
    return undefined
  })
  if (!login) return 'none'
  const {
    metadata = {},
    client: { client_id, client_secret },
    tokens,
  } = login
  if (!('revocation_endpoint' in metadata)) return 'forgotten'
  const basic =
    client_secret &&
    toBase64(encodeText([client_id, client_secret].map(encodeURIComponent).join(':')))
  const response = await oauthFetch(String(metadata.revocation_endpoint), {
    method: 'POST',
    redirect: 'error',
    headers: basic ? { authorization: `Basic ${basic}` } : {},
    body: new URLSearchParams({
      token: tokens.refresh_token ?? tokens.access_token,
      ...(!basic && { client_id }),
    }),
  }).catch(() => undefined)
  return response?.ok ? 'revoked' : 'forgotten'
}
