import type { Caller } from '../access/caller.js'
import { lazyAsync } from '../common/async.js'
import { ToolsiftError } from '../common/errors.js'
import { isLoopback } from '../common/loopback.js'
import { KEY_PREFIX } from '../state/keys.js'
import type { JwtOptions } from './jwt.js'

/** Says who sent a request, or throws to refuse it. Undefined stands for the service's own default caller. */
export type Authenticate = (request: Request) => Caller | undefined | Promise<Caller | undefined>

/**
 * Lets in programs on this machine, with no key. A web page can reach a loopback server too, so
 * `Host` must be a loopback name (against DNS rebinding), and `Origin`, if sent, this server's own.
 */
export function localOnly(caller?: () => Caller | Promise<Caller>): Authenticate {
  return (request) => {
    const { hostname, host } = new URL(request.url)
    if (!isLoopback(hostname)) {
      throw new ToolsiftError(
        'forbidden',
        'This server has no keys, so it answers only at localhost.',
      )
    }
    const origin = request.headers.get('origin')
    if (origin !== null && origin.replace(/^https?:\/\//, '') !== host) {
      throw new ToolsiftError(
        'forbidden',
        'This server has no keys, so it does not answer pages from another origin.',
      )
    }
    return caller?.()
  }
}

/** Lets in the bearer of an API key or, if an issuer is given, of one of its tokens. */
export function withCredentials(
  checkKey: (key: string) => Promise<Caller>,
  jwt?: JwtOptions,
): Authenticate {
  if (jwt && !jwt.audience?.length && !jwt.url?.length)
    throw new ToolsiftError('invalid_request', 'jwt needs an audience, or the server’s public url.')
  const tokenChecker =
    jwt && lazyAsync(async () => (await import('./jwt.js')).createJwtChecker(jwt))
  return async ({ headers }) => {
    const credential = headers.get('authorization')?.match(/^Bearer +(\S+)$/i)?.[1]
    if (credential?.startsWith(KEY_PREFIX)) return checkKey(credential)
    if (credential && tokenChecker) return (await tokenChecker())(credential)
    const message = `Send an API key as "Authorization: Bearer ${KEY_PREFIX}…". \`toolsift keys create\` makes one.`
    throw new ToolsiftError('unauthorized', message)
  }
}
