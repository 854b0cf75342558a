// Editors switch servers and tools off in many places besides a server's own entry. Where a rule
// holds only for some project, agent or argument, it counts as holding always.

import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import type { JsonObject } from '../../common/json.js'
import { isObject } from '../../common/json.js'
import { matchesAny } from '../../tool/pattern.js'
import type { JsonPath } from '../document.js'
import { readDocuments } from '../files.js'

const GEMINI_SWITCHES = 'mcp-server-enablement.json'

/** The files in which Claude Code and Gemini keep switches for the servers of this one. They may not exist. */
export function switchFilesOf(file: string): string[] {
  const [folder, name] = [dirname(file), basename(file)]
  if (name === 'settings.json')
    return [folder, ...(basename(folder) === '.gemini' ? [join(homedir(), '.gemini')] : [])].map(
      (it) => join(it, GEMINI_SWITCHES),
    )
  if (name !== '.mcp.json' && name !== '.claude.json') return []
  return [
    join(folder, '.claude/settings.json'),
    join(folder, '.claude/settings.local.json'),
    join(homedir(), '.claude/settings.json'),
  ]
}

export async function readSwitchFiles(paths: readonly string[]): Promise<unknown[]> {
  const settings = paths
    .filter((path) => existsSync(path))
    .map(async (path) => {
      const values = (await readDocuments(path, { mayBeEmpty: true })).map(({ value }) => value)
      if (basename(path) !== GEMINI_SWITCHES) return values
      return { excludeMCPServers: keysOf(values[0], (it) => valueAt(it, ['enabled']) === false) }
    })
  return (await Promise.all(settings)).flat()
}

/** Patterns for a server's tools that these settings switch off. `*` is the whole server. */
export function toolsSwitchedOff(settings: unknown, server: string, entry: JsonObject): string[] {
  const at = (path: string) => valuesAt(settings, path.split('.'))
  const listsAt = (...paths: string[]): unknown[][] => paths.flatMap(at).filter(Array.isArray)
  const matches = (pattern: unknown, text: unknown) =>
    matchesAny([String(pattern)])({ name: String(text), originalName: String(text) })
  function namesIt(rule: unknown): boolean {
    if (!isObject(rule)) return matches(rule, server)
    if (rule.serverUrl) return matches(rule.serverUrl, entry.url)
    if (rule.serverCommand)
      return String(rule.serverCommand) === String([entry.command, entry.args ?? []].flat())
    return matches(rule.serverName, server)
  }

  const excluded = listsAt(
    'mcp.excluded',
    'excludeMCPServers',
    'deniedMcpServers',
    ...['', 'projects.*.'].flatMap((it) => [
      `${it}disabledMcpServers`,
      `${it}disabledMcpjsonServers`,
    ]),
  )
  const allowed = listsAt('mcp.allowed', 'allowMCPServers', 'allowedMcpServers')
  if (excluded.flat().some(namesIt) || !allowed.every((list) => list.some(namesIt))) return ['*']
  if ([...at('permission'), ...at('agent.tool_permissions.default')].includes('deny')) return ['*']

  // Editors put `_` for what a tool's name may not hold.
  const starts = [server, server.replace(/[^\w-]/g, '_')].flatMap((it) => [
    `mcp__${it}__`,
    `mcp_${it}_`,
    `mcp:${it}:`,
    `${it}__`,
    `${it}_`,
  ])
  /** What is left of a rule that names its server first, as `mcp__files__write` and `*_write` do. */
  function ofServer(written: string): string[] {
    const rule = written.replaceAll('?', '*').replace(/\(.*/, '')
    if (starts.includes(`${rule}__`) && rule.startsWith('mcp__')) return ['*']
    const start = starts.find((it) => rule.startsWith(it))
    if (start) return [rule.slice(start.length)]
    const star = rule.indexOf('*')
    if (star < 0 || !starts.some((it) => it.startsWith(rule.slice(0, star)))) return []
    return [...new Set([rule.slice(star), rule.slice(star).replace(/^\*_+(?=.)/, '')])]
  }
  const denies = (value: unknown): boolean =>
    isObject(value)
      ? Object.values(value).some(denies) || valuesAt(value, ['always_deny', '*']).length > 0
      : value === false || value === 'deny'
  const qualified = [
    ...[
      'tools',
      'permission',
      'agent.*.tools',
      'agent.*.permission',
      'agent.tool_permissions.tools',
    ]
      .flatMap(at)
      .flatMap((rules) => keysOf(rules, denies)),
    ...listsAt('permissions.deny').flat().map(String),
  ]
  return [
    ...qualified.flatMap(ofServer),
    // Gemini takes a tool's bare name too.
    ...listsAt('tools.exclude', 'excludeTools')
      .flat()
      .map(String)
      .flatMap((rule) => [rule, ...ofServer(rule)]),
    ...at('agent.profiles.*').flatMap((profile) =>
      keysOf(zedToolsOf(profile, server), (it) => it === false),
    ),
  ]
}

/** The only tools of a server that Zed's profile lets through. Undefined if it has no such list. */
export function toolsSwitchedOn(settings: unknown, server: string): string[] | undefined {
  const chosen = String(valueAt(settings, ['agent', 'default_profile']))
  const named = valueAt(settings, ['agent', 'profiles', chosen])
  const strict = (named ? [named] : valuesAt(settings, ['agent', 'profiles', '*'])).filter(
    (profile) => valueAt(profile, ['enable_all_context_servers']) === false,
  )
  if (strict.length === 0) return undefined
  return strict.flatMap((profile) => keysOf(zedToolsOf(profile, server), (it) => it === true))
}

const zedToolsOf = (profile: unknown, server: string) =>
  valueAt(profile, ['context_servers', server, 'tools'])

const keysOf = (record: unknown, test: (value: unknown) => boolean) =>
  Object.entries(isObject(record) ? record : {}).flatMap(([key, value]) => (test(value) ? key : []))

export function valueAt(root: unknown, path: JsonPath): unknown {
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), root)
}

/** Like `valueAt`, with `*` for every key. */
function valuesAt(root: unknown, [key, ...rest]: string[]): unknown[] {
  if (key === undefined) return [root]
  if (typeof root !== 'object' || root === null) return []
  return (key === '*' ? Object.values(root) : [valueAt(root, [key])]).flatMap((it) =>
    valuesAt(it, rest),
  )
}
