import { basename } from 'node:path'
import { LRUCache } from 'lru-cache'
import type { CatalogOptions } from '../../catalog/catalog.js'
import type { OAuthSettings, Source } from '../../catalog/config/schema.js'
import { CONFIG_NAMES } from '../../catalog/files.js'
import { createQueues } from '../../common/async.js'
import { messageOf } from '../../common/errors.js'
import { forShell } from '../../common/reporting.js'
import { upstreamError } from '../secrets.js'
import type { Login, LoginKey, Tokens } from './logins.js'
import { isSameIssuer, oauthFetch, readLogin, updateLogin, withRenewal } from './logins.js'

/** Gives a source's requests their OAuth token. The MCP SDK's transports take it as it is. */
export interface Bearer {
  /** Keeps a connection that has a person's login apart from one that may not. */
  kind: 'login' | 'client_credentials' | 'none'
  /** The last few tokens, to hide should the server repeat one. */
  tokens: string[]
  /** What to say of a 401 that a new token does not mend. */
  refusal: string
  token(): Promise<string | undefined>
  /** After a 401, gets another token for the one retry, or throws with what to do. */
  onUnauthorized(): Promise<void>
}

/** Gives a token that is not due for renewal, and is not the rejected one. */
type TokenSource = (rejected?: string) => Promise<Tokens | undefined>

const TOKENS_HIDDEN = 4
const bearers = new LRUCache<string, Bearer>({ max: 1000 })

/**
 * @param source With its variables filled in.
 * @param logins Which of this user's logins the request in hand may use.
 */
export function bearerOf(
  { name, url, oauth = {}, configFile }: Pick<Source, 'name' | 'url' | 'oauth' | 'configFile'>,
  logins: NonNullable<CatalogOptions['logins']>,
): Bearer | undefined {
  const mayLogIn = logins === 'all' || (logins === 'shared' && oauth.shareLogin)
  const kind = oauth.grant === 'client_credentials' ? oauth.grant : mayLogIn ? 'login' : 'none'
  if (!url && kind !== 'client_credentials') return undefined
  const key = JSON.stringify([name, url, oauth, configFile, logins])
  if (bearers.has(key)) return bearers.get(key)

  const config =
    configFile &&
    (basename(configFile) === CONFIG_NAMES[0]
      ? ` beside ${configFile}`
      : `, with --config ${forShell(configFile)}`)
  const signIn = `run \`toolsift login ${forShell(name)}\`${config ?? ''}`
  const advice = {
    client_credentials: 'it refuses the token that its client credentials got',
    login: `to sign in, ${signIn}`,
    none:
      logins === 'none'
        ? 'nobody can sign in here, so give it client credentials under "oauth"'
        : `to lend it a person’s login, ${signIn}, and set oauth.shareLogin`,
  }[kind]
  const tokensOf: TokenSource =
    kind === 'none'
      ? async () => undefined
      : kind === 'login'
        ? fromLogin({ name, url }, oauth)
        : fromCredentials(url, oauth)

  async function token(rejected?: string): Promise<string | undefined> {
    const fresh = (await tokensOf(rejected))?.access_token
    if (fresh && fresh !== bearer.tokens[0])
      bearer.tokens = [fresh, ...bearer.tokens].slice(0, TOKENS_HIDDEN)
    return fresh
  }
  const bearer: Bearer = {
    kind,
    tokens: [],
    refusal: `it answered HTTP 401: ${advice}`,
    token: () => token(),
    async onUnauthorized() {
      if (!(await token(bearer.tokens[0]))) throw upstreamError(bearer.refusal)
    },
  }

  bearers.set(key, bearer)
  return bearer
}

const isUsable = (tokens: Tokens | undefined, rejected: string | undefined) =>
  tokens !== undefined &&
  tokens.access_token !== rejected &&
  Date.now() < (tokens.renewAt ?? Number.POSITIVE_INFINITY)

/** The file is read for every request, so that a login, a logout or another process's refresh counts at once. */
function fromLogin(source: LoginKey, { issuer }: OAuthSettings): TokenSource {
  return async (rejected) => {
    const saved = await readLogin(source)
    if (!saved || (issuer && !isSameIssuer(issuer, saved.issuer))) return undefined
    if (isUsable(saved.tokens, rejected)) return saved.tokens
    // With no way to renew it, a token that is nearly due may still work.
    if (!saved.tokens.refresh_token)
      return saved.tokens.access_token === rejected ? undefined : saved.tokens
    const login = await updateLogin(source, (it) =>
      !it || isUsable(it.tokens, rejected) ? it : refresh(it),
    ).catch((error: unknown) => {
      // While its issuer is down, the old token may last a little longer.
      if (saved.tokens.access_token === rejected) throw error
      return saved
    })
    return login?.tokens
  }
}

/** Undefined if the login has been revoked or has expired. */
async function refresh(login: Login): Promise<Login | undefined> {
  const { OAuthError, refreshAuthorization } = await import('@modelcontextprotocol/client')
  const { issuer, metadata, resource, client: clientInformation, tokens } = login
  try {
    const fresh = await refreshAuthorization(issuer, {
      metadata,
      resource,
      clientInformation,
      refreshToken: tokens.refresh_token!,
      fetchFn: oauthFetch,
    })
    return { ...login, tokens: withRenewal(fresh) }
  } catch (error) {
    if (
      error instanceof OAuthError &&
      /^(invalid_(grant|client)|unauthorized_client)$/.test(error.code)
    )
      return undefined
    const secrets = [tokens.refresh_token, clientInformation.client_secret].filter(
      (it) => it !== undefined,
    )
    throw upstreamError(
      `its login could not be renewed: ${messageOf(error)}`,
      new Map(secrets.map((it) => [it, '[token]'])),
    )
  }
}

function fromCredentials(url: string | undefined, oauth: OAuthSettings): TokenSource {
  let tokens: Tokens | undefined
  const inTurn = createQueues()
  return (rejected) =>
    inTurn('', async () => {
      if (!isUsable(tokens, rejected)) tokens = withRenewal(await fetchClientToken(url, oauth))
      return tokens
    })
}

async function fetchClientToken(
  url: string | undefined,
  { issuer, clientId, clientSecret, scope, resource }: OAuthSettings,
) {
  const sdk = await import('@modelcontextprotocol/client')
  const fetchFn = oauthFetch
  try {
    const provider = new sdk.ClientCredentialsProvider({
      clientId: clientId!,
      clientSecret: clientSecret!,
      expectedIssuer: issuer,
      scope,
    })
    const metadata = await sdk.discoverAuthorizationServerMetadata(issuer!, { fetchFn })
    const named =
      url && !resource
        ? await sdk.discoverOAuthProtectedResourceMetadata(url, {}, fetchFn).catch(() => undefined)
        : undefined
    // A server may not ask for a token to some other server.
    const isOwn =
      named &&
      sdk.checkResourceAllowed({ requestedResource: url!, configuredResource: named.resource })
    return await sdk.fetchToken(provider, issuer!, {
      metadata,
      resource: isOwn ? named.resource : resource,
      scope,
      fetchFn,
    })
  } catch (error) {
    throw upstreamError(
      `its client credentials got no token: ${messageOf(error)}`,
      new Map([[clientSecret!, '[clientSecret]']]),
    )
  }
}
