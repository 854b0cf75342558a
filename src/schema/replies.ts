// Every reply, described once. The types and `/openapi.json` both come from these schemas. Nothing
// is parsed with them, so other modules import only types, and a cold start never loads this file.

import * as z from 'zod'
import type { Degraded } from '../common/errors.js'
import { DEGRADED, STATUS } from '../common/errors.js'
import type { Definitions, Format } from '../tool/formats.js'
import { httpOperationSchema } from '../tool/http-operation.js'
import { profileSchema } from './requests.js'

const names = z.array(z.string())
const match = z.enum(['strong', 'weak', 'none'])
const explain = z.strictObject({ meaning: z.number(), keywords: z.number(), name: z.number() })
const end = {
  snapshot: z.string().describe('The id of the one snapshot that answered.'),
  degraded: z.array(z.enum(Object.keys(DEGRADED) as Degraded[])).optional(),
}

const tool = z.strictObject({
  name: z.string().describe('What a model calls.'),
  originalName: z.string().describe('As published.'),
  source: z.string().optional(),
  category: z.string().optional(),
  approval: z.boolean().describe('Whether a person must confirm each call.'),
  definition: z.record(z.string(), z.unknown()).describe('Ready to send to the provider.'),
  http: httpOperationSchema.optional().describe('For an OpenAPI tool: the request that runs it.'),
})
const foundTool = tool.extend({
  score: z.number(),
  prerequisiteOf: z.string().optional().describe('The tool that needs this one first.'),
  explain: explain.optional().describe('The parts that add up to the score.'),
})
const listedTool = tool.extend({ tags: names.optional() })

const profile = z.strictObject({
  name: z.string(),
  from: z.enum(['config', 'api']).describe('Those from the config cannot be edited at run time.'),
  revision: z.string().describe('Send it as `If-Match` to change or delete the profile.'),
  profile: profileSchema,
})

const finding = z.strictObject({
  rule: z.enum([
    'refused-schema',
    'hidden-characters',
    'unknown-requirement',
    'empty-description',
    'twin-description',
    'confusable',
    'huge-schema',
  ]),
  severity: z
    .enum(['error', 'advice'])
    .describe('An error breaks a request, or hides text from a reviewer.'),
  tool: z.string(),
  message: z.string(),
  others: names.optional().describe('The tools that it is mistaken for.'),
})

const changes = z.strictObject({ added: names, changed: names, removed: names })
const sourceHealth = z.strictObject({
  name: z.string(),
  state: z.enum(['up', 'down']),
  tools: z.int(),
  problem: z.string().optional().describe('Why it is down.'),
  scopes: names
    .optional()
    .describe('If none of its tools are known: the scopes that they may need.'),
  standIn: z
    .enum(['previous', 'pulled'])
    .optional()
    .describe('Where its tools came from, if not from the source.'),
})
const buildReport = changes.extend({
  snapshot: z.string(),
  tools: z.int(),
  embedded: z.int().describe('How many tools needed the model.'),
  sources: z.array(sourceHealth),
  warnings: z.array(z.string()),
  durationMs: z.number(),
})
const toolChanges = z.array(z.strictObject({ tool: z.string(), change: z.string() }))
const accessChanges = z.strictObject({
  widened: toolChanges.describe('Tools that more callers can see, or that need less approval.'),
  narrowed: toolChanges,
  profiles: z.array(z.strictObject({ profile: z.string(), gains: names, losses: names })),
})

export const REPLIES = {
  search: z.strictObject({
    match,
    matches: z.array(match).optional().describe('For a list of queries: the match of each.'),
    tools: z.array(foundTool),
    included: z.array(tool).describe('Pinned, system and provided tools, outside the limit.'),
    missing: names.optional().describe('The names in a query of names that no tool has.'),
    omitted: names.optional().describe('The named tools that did not fit the limit or the budget.'),
    instructions: z
      .strictObject({ source: z.string(), text: z.string() })
      .optional()
      .describe('What the best tool’s MCP server says about using its tools.'),
    hint: z.string().optional().describe('What to try, when `tools` is empty.'),
    ...end,
  }),
  list: z.strictObject({
    tools: z.array(listedTool),
    total: z.int(),
    nextCursor: z.string().optional().describe('Absent on the last page.'),
    ...end,
  }),
  load: z.strictObject({
    tools: z.array(tool),
    missing: names,
    ambiguous: z
      .array(z.strictObject({ name: z.string(), candidates: names }))
      .optional()
      .describe('The missing names that several tools go by.'),
    ...end,
  }),
  call: z.looseObject({
    content: z
      .array(z.looseObject({ type: z.string(), text: z.string().optional() }))
      .describe('As in MCP. An OpenAPI reply comes as text, an image, audio or a file.'),
    structuredContent: z.unknown().optional(),
    isError: z.boolean().optional().describe('The tool ran, and reported a failure.'),
  }),
  runnable: z.strictObject({
    sources: names.describe('Those whose tools the caller can run here.'),
  }),
  status: z.strictObject({
    version: z.string(),
    model: z.string(),
    tools: z.int().describe('How many tools the caller can see.'),
    sources: z.array(z.strictObject({ name: z.string(), tools: z.int() })),
    tokens: z.int().describe('About what all these tools would cost in a prompt.'),
    ...end,
  }),
  feedback: z.strictObject({
    recorded: z.boolean().describe('False if the query is only a name, or the model is down.'),
  }),
  feedbackList: z.strictObject({
    tools: z.array(
      z.strictObject({
        name: z.string(),
        reports: z.int(),
        counted: z.int().describe('The reports that carry weight. One caller’s are capped.'),
      }),
    ),
  }),
  profile,
  profiles: z.strictObject({
    profiles: z
      .array(profile.partial().required({ name: true }))
      .describe('Names alone, unless the caller is an admin.'),
  }),
  why: z.strictObject({
    tool: z.string(),
    notSearched: z.string().optional().describe('The rule that keeps it out of the search.'),
    queries: z
      .array(z.strictObject({ rank: z.int(), of: z.int(), score: z.number(), explain, match }))
      .optional(),
    indexed: z.strictObject({
      meaning: names.describe('The texts that make its vector.'),
      keywords: z.record(z.string(), z.string()),
      borrowed: z
        .strictObject({ from: names, words: names })
        .optional()
        .describe('The phrasebook tools that lent it their requests, and the stems that it took.'),
    }),
  }),
  lint: z.strictObject({ findings: z.array(finding) }),
  history: z.strictObject({
    snapshots: z
      .array(
        z.strictObject({
          id: z.string(),
          tools: z.int(),
          bytes: z.int(),
          publishedAt: z.string(),
          current: z.boolean(),
        }),
      )
      .describe('Newest first.'),
    heldSince: z
      .string()
      .optional()
      .describe('Catalogs uploaded before this time are not published.'),
    report: buildReport.optional().describe('Of the current snapshot.'),
  }),
  rollback: changes.extend({
    snapshot: z.string(),
    access: accessChanges,
    applied: z
      .boolean()
      .describe('False for a preview, and if access would widen without `allowWider`.'),
  }),
  deleted: z.strictObject({ deleted: z.string() }),
  health: z.strictObject({ ok: z.literal(true) }),
  failure: z.strictObject({
    error: z.strictObject({
      code: z.enum([...Object.keys(STATUS), 'internal']),
      message: z.string(),
    }),
  }),
}

export type ReplyName = keyof typeof REPLIES
export type Reply<Name extends ReplyName> = z.output<(typeof REPLIES)[Name]>

/** A type with some of its fields made more exact. */
type With<Type, Fields> = Omit<Type, keyof Fields> & Fields
type InFormat<Schema extends z.ZodType, F extends Format> = With<
  z.output<Schema>,
  { definition: Definitions[F] }
>

export type ToolResult<F extends Format = 'mcp'> = InFormat<typeof tool, F>
export type FoundTool<F extends Format = 'mcp'> = InFormat<typeof foundTool, F>
export type ListedTool<F extends Format = 'mcp'> = InFormat<typeof listedTool, F>
export type SearchReply<F extends Format = 'mcp'> = With<
  Reply<'search'>,
  { tools: FoundTool<F>[]; included: ToolResult<F>[] }
>
export type ListReply<F extends Format = 'mcp'> = With<Reply<'list'>, { tools: ListedTool<F>[] }>
export type LoadReply<F extends Format = 'mcp'> = With<Reply<'load'>, { tools: ToolResult<F>[] }>
export type CallReply = Reply<'call'>
export type StatusReply = Reply<'status'>
export type FeedbackReply = Reply<'feedback'>
export type ToolFeedback = Reply<'feedbackList'>['tools'][number]
export type NamedProfile = Reply<'profile'>
export type WhyReply = Reply<'why'>
export type SnapshotHistory = Reply<'history'>
export type Rollback = Reply<'rollback'>
export type Finding = z.output<typeof finding>
export type Changes = z.output<typeof changes>
export type SourceHealth = z.output<typeof sourceHealth>
export type BuildReport = z.output<typeof buildReport>
export type AccessChanges = z.output<typeof accessChanges>
