import { existsSync, realpathSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path'
import { dump } from 'js-yaml'
import { stringify } from 'smol-toml'
import { readConfig } from '../../catalog/config/read.js'
import type { Editor, Source } from '../../catalog/config/schema.js'
import { nameLiveTools } from '../../catalog/listings.js'
import { ToolsiftError } from '../../common/errors.js'
import { count } from '../../common/reporting.js'
import { createSources } from '../../sources/sources.js'
import { needsApproval } from '../../tool/tool.js'
import { liftSecrets } from '../lift-secrets.js'
import { writeNewFile } from '../new-file.js'
import { INSIDE_GATEWAY } from '../open.js'
import { note, print, printJson, reportWarnings } from '../output.js'

interface InitFlags {
  config: string
  from?: string
  check: boolean
}

export async function runInit({ config, from, check }: InitFlags): Promise<void> {
  const { sources, variables, editor } = await startConfig(config, from)
  if (from === undefined) {
    return note(`Wrote ${config}. Add a source to it, then try: toolsift search "a task"`)
  }

  note(`Wrote ${config} with ${count(sources.length, 'source')}: ${sources.join(', ')}.`)
  if (variables.size > 0) {
    note('Values that may be secret stay out of it. Set these variables wherever toolsift runs.')
  }
  if (check) await sayWhichAsk(from)
  note(`In ${from}, put this entry in place of those servers:\n`)
  // This very install. From an editor's folder, `npx` would download whatever has the name.
  const args = [realpathSync(process.argv[1]!), 'mcp', '--config', resolve(config)]
  PRINT_ENTRY[editor!](process.execPath, args, [...variables])
}

/** Long enough for a server that is installed, and short enough to wait for. */
const CHECK_SECONDS = 10

/** The editor's own file is read, since it has the secrets that the new config lacks. */
async function sayWhichAsk(from: string): Promise<void> {
  note('Asking the servers for their tools…')
  const config = await readConfig({ config: from })
  const live = {
    ...config,
    sources: config.sources.map((it) => ({ ...it, timeout: CHECK_SECONDS })),
  }
  const sources = createSources({ commandEnv: { [INSIDE_GATEWAY]: '1' } })
  await sources.refresh(live)
  const asking: string[] = []
  for (const [source, { listing, problem }] of sources.answers(live)) {
    if (!listing) note(`Cannot tell which tools of "${source.name}" will ask: ${problem}`)
    for (const tool of nameLiveTools(source, listing))
      if (needsApproval(tool, { hostConfirms: true })) asking.push(tool.name)
  }
  note(
    asking.length > 0
      ? `The gateway will ask you to confirm each call of: ${asking.join(', ')}. To allow one unasked, give it "approval: false" under "tools:".`
      : 'None of the tools that were listed will ask for confirmation.',
  )
}

type Variables = [name: string, value: string][]

const recordOf = (variables: Variables) =>
  variables.length > 0 ? Object.fromEntries(variables) : undefined
const isPassedOn = ([, value]: Variables[number]) => value.startsWith('${')

/** The gateway's entry, as each editor takes it. */
const PRINT_ENTRY: Record<Editor, (command: string, args: string[], variables: Variables) => void> =
  {
    common: (command, args, variables) =>
      printJson({ toolsift: { command, args, env: recordOf(variables) } }),
    codex(command, args, variables) {
      const env_vars = variables.filter(isPassedOn).map(([name]) => name)
      const env = recordOf(variables.filter((it) => !isPassedOn(it)))
      print(stringify({ mcp_servers: { toolsift: { command, args, env_vars, env } } }))
    },
    opencode(command, args, variables) {
      const environment = recordOf(
        variables.map((it) => (isPassedOn(it) ? [it[0], `{env:${it[0]}}`] : it)),
      )
      printJson({ toolsift: { type: 'local', command: [command, ...args], environment } })
    },
  }

interface StartedConfig {
  sources: string[]
  /** The variables that the config needs, each with what the editor should set it to. */
  variables: Map<string, string>
  editor?: Editor
}

const HEAD = `# yaml-language-server: $schema=./node_modules/toolsift/toolsift.schema.json
# Where tools come from. Paths are relative to this file; \${NAME} reads a variable.
`
const SAMPLE_SOURCES = `sources:
  # billing: { path: ./billing-openapi.yaml, scopes: [finance] }
  # tracker: { url: https://tracker.example.com/mcp, headers: { Authorization: "Bearer \${TRACKER_TOKEN}" } }
  # files: { command: node, args: [./file-server.js] }
`
const TAIL = `
# Overlays, by name pattern.
tools:
  # "billing__refund_*": { aliases: [chargeback], approval: true }

# The tools that each kind of agent works with.
profiles:
  # support: { include: ["tracker__*"], exclude: ["*delete*"] }
`

/** Writes a new config: a commented sample, or the servers of the editor's file at `from`. */
async function startConfig(file: string, from?: string): Promise<StartedConfig> {
  const given = from === undefined ? undefined : await readConfig({ config: from })
  const { sources = [], warnings, editor, ignored } = given ?? {}
  reportWarnings(warnings)
  if (given && sources.length === 0 && (editor || given.overlays.length === 0))
    throw new ToolsiftError('invalid_catalog', `${from} has no servers that can be moved.`)
  if (given && !editor)
    throw new ToolsiftError('invalid_catalog', `${from} is not an editor's list of MCP servers.`)
  if (ignored) note(`Not carried over, since the gateway has its own: ${ignored.join('; ')}.`)

  const variables = new Map<string, string>()
  const moved = sources.map((source) => [source.name, moveSource(source, dirname(file), variables)])
  const listed = editor
    ? dump({ sources: Object.fromEntries(moved) }, { lineWidth: -1 })
    : SAMPLE_SOURCES
  await mkdir(dirname(file), { recursive: true })
  await writeNewFile(file, HEAD + listed + TAIL, { advice: 'Name another with --config.' })
  return { sources: sources.map(({ name }) => name), variables, editor }
}

/** The settings that start the same server from a config in another folder. */
function moveSource(source: Source, folder: string, variables: Map<string, string>): object {
  const way = relative(folder, source.folder).split(sep).join('/')
  const { command, args = [], type, cwd, includeTools, excludeTools } = source
  const usesItsFolder = [command, ...args].some(
    (word) => word && !isAbsolute(word) && existsSync(resolve(source.folder, word)),
  )
  const isAnchored = cwd !== undefined && (isAbsolute(cwd) || cwd.startsWith('${'))
  const needsWay = way !== '' && !isAnchored && (cwd !== undefined || usesItsFolder)
  const settings = {
    ...liftSecrets(source, variables),
    type,
    includeTools,
    excludeTools,
    cwd: needsWay ? [way, cwd].filter(Boolean).join('/') : cwd,
  }
  const reroot = (_key: string, value: unknown) =>
    typeof value === 'string' && way
      ? value.replace(/\$\{workspaceFolder\}/g, (written) => `${written}/${way}`)
      : value
  return JSON.parse(JSON.stringify(settings, reroot))
}
