import * as z from 'zod'
import type { Awaitable } from '../../common/async.js'
import { profileSchema } from '../../schema/requests.js'
import { matchesAny } from '../../tool/pattern.js'
import type { Profile } from '../../tool/profile.js'
import type { ToolInput } from '../../tool/tool.js'

/** Gives a source's tools, in any provider's shape. */
export type ToolLoader = (context: {
  signal: AbortSignal
}) => Awaitable<readonly (ToolInput | object)[]>

/** Gives the headers of a request. There is no caller when toolsift lists a source's tools. */
export type HeadersFor = (
  caller: { id?: string; scopes: readonly string[]; profile?: string } | undefined,
) => Awaitable<Record<string, string>>

const label = z.string().regex(/\S/, 'is empty')
const flag = z.boolean('must be true or false')
const labels = z.union(
  [z.array(label), label.transform((one) => [one])],
  'must be a string or a list of strings',
)
/** YAML reads an unquoted `8080` or `true` as a number or boolean. */
const text = z.union([z.string(), z.number(), z.boolean()], 'must be a string').transform(String)
const texts = z.record(z.string(), text, 'must be a mapping of names to strings')
const inCode = <F>() => z.custom<F>((value) => typeof value === 'function', 'must be a function')

const oauth = z.strictObject({
  grant: z
    .enum(['login', 'client_credentials'])
    .describe(
      'Who signs in: a person, with `toolsift login`, or the client itself. Default: login.',
    )
    .optional(),
  clientId: text
    .describe('A client that is registered already. Default: `toolsift login` registers one.')
    .optional(),
  clientSecret: text.describe('That client’s secret.').optional(),
  issuer: label
    .describe('The only authorisation server to use. Default: the one that the MCP server names.')
    .optional(),
  scope: label
    .describe('The OAuth scopes to ask for, between spaces. Default: those that the server names.')
    .optional(),
  resource: label
    .describe('What client credentials ask a token for. Default: what the MCP server names.')
    .optional(),
  callbackPort: z
    .int()
    .min(1)
    .max(65_535)
    .describe('The port of http://127.0.0.1:PORT/callback. Default: a free one.')
    .optional(),
  shareLogin: flag
    .describe('Lends the login to callers with keys or ids. Default: false.')
    .optional(),
})
export type OAuthSettings = z.output<typeof oauth>

const sourceFields = z.strictObject({
  path: label.describe('A file or folder of tools, relative to the config.').optional(),
  url: label.describe('An MCP server, or a file of tools.').optional(),
  type: z
    .enum(['http', 'sse', 'file'])
    .describe('What is at the URL. Default: whichever answers.')
    .optional(),
  headers: texts.describe('Sent with every request to the source.').optional(),
  oauth: oauth.describe('How to sign in to it.').optional(),
  baseUrl: label.describe('Where OpenAPI operations are sent. Default: the document’s.').optional(),
  command: label.describe('Starts an MCP server that speaks over stdio.').optional(),
  args: z.array(text).describe('The command’s arguments.').optional(),
  env: texts.describe('The command’s environment, besides a minimal one.').optional(),
  cwd: label.describe('The command’s working folder. Default: the config’s.').optional(),
  scopes: labels.describe('A caller must hold all of these to see its tools.').optional(),
  includeTools: labels.describe('Keeps to these tools, by patterns of their own names.').optional(),
  excludeTools: labels
    .describe('Leaves these tools out, by patterns of their own names.')
    .optional(),
  shared: flag
    .describe('Whether all callers use one session or process of an MCP server. Default: false.')
    .optional(),
  prefix: flag.describe('Whether tools’ names start with the source. Default: true.').optional(),
  timeout: z.coerce
    .number<number>('must be a number of seconds')
    .positive()
    .max(900)
    .describe('Seconds to wait for its tools. Default: 30.')
    .optional(),
  disabled: flag.describe('Leaves the source out. Default: false.').optional(),
})

const KINDS = ['path', 'url', 'command', 'load'] as const
const GOES_WITH = {
  type: ['url'],
  headers: ['url', 'path'],
  baseUrl: ['url', 'path'],
  oauth: ['url', 'path'],
  args: ['command'],
  env: ['command'],
  cwd: ['command'],
  shared: ['url', 'command'],
}

export const sourceSchema = sourceFields
  .extend({
    headers: z
      .union([texts, inCode<HeadersFor>()], 'must be a mapping of names to strings')
      .optional(),
    load: inCode<ToolLoader>().optional(),
  })
  .superRefine((source, context) => {
    const [kind, ...others] = KINDS.filter((key) => source[key] !== undefined)
    if (!kind || others.length > 0)
      return context.addIssue('needs exactly one of path, url and command')
    for (const [key, kinds] of Object.entries(GOES_WITH)) {
      if (source[key as keyof typeof GOES_WITH] === undefined || kinds.includes(kind)) continue
      context.addIssue({
        code: 'custom',
        path: [key],
        message: `goes only with ${kinds.join(' or ')}`,
      })
    }
    const { grant, clientId, clientSecret, issuer } = source.oauth ?? {}
    const refuse = (message: string) =>
      context.addIssue({ code: 'custom', path: ['oauth'], message })
    // Otherwise the server would choose where the secret goes.
    if (clientSecret && !(clientId && issuer))
      refuse('needs clientId and issuer beside clientSecret')
    if (grant === 'client_credentials' && !clientSecret)
      refuse('needs clientId, clientSecret and issuer for client_credentials')
    if (source.oauth && kind === 'path' && grant !== 'client_credentials')
      refuse('takes only client_credentials for an OpenAPI document')
    for (const key of ['url', 'baseUrl'] as const) {
      if (/^(https?:\/\/|\$\{)/i.test(source[key] ?? 'http://')) continue
      context.addIssue({
        code: 'custom',
        path: [key],
        message: 'must start with http:// or https://',
      })
    }
  })

export const overlaySchema = z.strictObject({
  description: z.string().describe('Replaces the description.').optional(),
  title: z.string().describe('Replaces the title.').optional(),
  category: label.describe('Replaces the category.').optional(),
  tags: labels.describe('Adds tags.').optional(),
  aliases: labels.describe('Adds jargon that people use for the tool.').optional(),
  examples: labels.describe('Adds requests that the tool serves.').optional(),
  requires: labels.describe('Adds tools that are usually needed first.').optional(),
  scopes: labels.describe('Adds scopes that a caller must hold.').optional(),
  approval: flag.describe('Whether a person must confirm each call.').optional(),
  readOnly: flag.describe('Whether the tool only reads.').optional(),
  system: flag.describe('Hands the tool over with searches, unsearched.').optional(),
  purposes: labels.describe('Limits a system tool to requests that name one of these.').optional(),
})

/** A source as a user writes it. */
export type SourceSettings = z.input<typeof sourceSchema>
export type OverlaySettings = z.input<typeof overlaySchema>

/** The content of `toolsift.yaml`. */
export interface ConfigInput {
  sources?: Record<string, SourceSettings | ToolLoader>
  /** Overlays, by name pattern. */
  tools?: Record<string, OverlaySettings>
  profiles?: Record<string, z.input<typeof profileSchema>>
}

/** The outline of a config. Entries are checked one by one, since a record would lose `__proto__`. */
export function configSchema(source: z.ZodType, overlay: z.ZodType, profile: z.ZodType) {
  const section = (entry: z.ZodType, description: string) =>
    z.record(z.string(), entry, 'must be a mapping by name').nullish().describe(description)
  return z.strictObject(
    {
      $schema: z.string().optional(),
      sources: section(source, 'Where tools come from, by the source’s name.'),
      tools: section(overlay, 'Overlays by name pattern, applied in order.'),
      profiles: section(profile, 'The tools that each kind of agent works with.'),
    },
    { error: ({ code }) => (code === 'invalid_type' ? 'a config must be a mapping' : undefined) },
  )
}

/** The JSON Schema of `toolsift.yaml`, for editors. */
export function configJsonSchema(): object {
  const oneOf = KINDS.filter((kind) => kind !== 'load').map((kind) => ({ required: [kind] }))
  const schema = configSchema(sourceFields.meta({ oneOf }), overlaySchema, profileSchema)
  return z.toJSONSchema(schema.meta({ title: 'toolsift.yaml' }), { io: 'input', target: 'draft-7' })
}

/** A source's checked settings. Its `${…}` are still as written: `resolveSource` fills them in. */
export interface Source extends z.output<typeof sourceSchema> {
  name: string
  /** What its `path`, `cwd` and `${workspaceFolder}` are relative to. */
  folder: string
  /** The file that defines it, for a message that names a command. */
  configFile?: string
  /** A URL given as `catalog`. Like a single file, it gives its tools no source. */
  unnamed?: boolean
}

export interface Overlay {
  pattern: string
  settings: z.output<typeof overlaySchema>
  place: () => string
}

/** The ways in which editors write a server's entry. */
export type Editor = 'common' | 'codex' | 'opencode'

export interface Config {
  /** The file that it was read from, if any. */
  file?: string
  /** Set if that is an editor's list of MCP servers. */
  editor?: Editor
  /** Other files in which that editor may switch servers and tools off. */
  switchFiles?: string[]
  /** Its servers' settings that were passed over, since nothing depends on them. */
  ignored?: string[]
  /** In file order, disabled ones included. */
  sources: Source[]
  overlays: Overlay[]
  profiles: Map<string, Profile>
  warnings: string[]
}

export const isLive = (source: Source) => !source.disabled && source.path === undefined

export const timeoutOf = ({ timeout = 30 }: Source) => 1000 * timeout

/** Tests a source's tools, by their published names, against its `includeTools` and `excludeTools`. */
export function isSwitchedOn({
  includeTools,
  excludeTools = [],
}: Pick<Source, 'includeTools' | 'excludeTools'>): (tool: { name: string }) => boolean {
  const [isIncluded, isExcluded] = [
    includeTools ? matchesAny(includeTools) : () => true,
    matchesAny(excludeTools),
  ]
  return ({ name }) =>
    isIncluded({ name, originalName: name }) && !isExcluded({ name, originalName: name })
}
