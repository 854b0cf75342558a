import type { Command } from 'commander'
import { readConfig } from '../../catalog/config/read.js'
import { findConfig } from '../../catalog/files.js'
import { messageOf } from '../../common/errors.js'
import { someOf } from '../../common/reporting.js'
import { signIn, signOut } from '../../sources/oauth/sign-in.js'
import { resolveSource } from '../../sources/resolve.js'
import { hideSecrets } from '../../sources/secrets.js'
import { note, print } from '../output.js'

interface LoginFlags {
  config?: string
}

export async function runLogin(
  name: string,
  flags: LoginFlags & { browser: boolean; timeout: number },
  command: Command,
): Promise<void> {
  const source = await serverNamed(name, flags, command)
  if (source.oauth?.grant === 'client_credentials')
    throw new Error(`"${name}" has client credentials, so it needs no login.`)
  if (!source.bearer)
    throw new Error(
      `"${name}" has an Authorization header, which a login would not replace. Remove it first.`,
    )
  async function show(page: URL): Promise<void> {
    note(`Sign in to "${name}" at:\n\n${page.href}\n`)
    // The address is on the screen, should there be no browser.
    if (flags.browser)
      await (await import('open')).default(page.href).then(
        (child) => child.on('error', () => {}),
        () => {},
      )
  }
  const issuer = await signIn(source, { show, timeoutMs: 1000 * flags.timeout }).catch(
    (error: unknown) => {
      throw new Error(
        `Cannot sign in to "${name}": ${hideSecrets(messageOf(error), source.secrets)}`,
      )
    },
  )
  print(`Signed in to "${name}" through ${issuer}.`)
}

export async function runLogout(name: string, flags: LoginFlags, command: Command): Promise<void> {
  const outcome = await signOut(await serverNamed(name, flags, command))
  const messages = {
    none: `There was no login for "${name}".`,
    revoked: `Signed out of "${name}".`,
    forgotten: `Signed out of "${name}" here. Its issuer did not revoke the login, so end it in that service's settings too.`,
  }
  print(messages[outcome])
}

async function serverNamed(name: string, { config = findConfig() }: LoginFlags, command: Command) {
  if (!config) command.error('error: name the servers with --config.')
  const servers = (await readConfig({ config })).sources.filter(
    ({ url, type }) => url && type !== 'file',
  )
  const source = servers.find((it) => it.name === name)
  if (source) return resolveSource({ ...source, baseUrl: undefined })
  const others =
    servers.length > 0
      ? ` It has ${someOf(
          servers.map((it) => it.name),
          20,
        )}.`
      : ''
  throw new Error(`${config} has no MCP server at a URL named "${name}".${others}`)
}
