import * as z from 'zod'
import { LIMITS } from '../common/limits.js'
import { FORMATS, type Format } from '../tool/formats.js'
import type { Profile } from '../tool/profile.js'

/** Bounds the work of matching every tool against every entry. */
export const FILTER_ENTRIES = 100

const text = z.string().regex(/\S/, 'must not be empty')
const list = (most: number) => upToFirstFault(z.array(z.string().max(1024)).max(most))

/** Zod would describe every wrong entry of a long list, at over a kilobyte each. */
function upToFirstFault<List extends z.ZodArray>(schema: List) {
  const cut = (value: z.input<List>) => {
    if (!Array.isArray(value) || value.length <= FILTER_ENTRIES) return value
    const fault = value.findIndex((entry) => !z.safeParse(schema.element, entry).success)
    return fault < 0 ? value : value.slice(0, fault + 1)
  }
  return z.preprocess(cut, schema)
}

const access = {
  profile: z.string().max(256).optional().describe('Keeps to this profile’s tools.'),
  purposes: list(FILTER_ENTRIES)
    .optional()
    .describe('Adds the system tools made for these purposes.'),
  scopes: list(LIMITS.names)
    .optional()
    .describe('Acts for an end user: narrows the caller’s scopes to these.'),
  attributes: z
    .record(z.string(), z.unknown())
    .optional()
    .describe('Data for the application’s access hooks.'),
}

const filter = z
  .strictObject({
    sources: list(FILTER_ENTRIES).optional(),
    categories: list(FILTER_ENTRIES).optional(),
    tags: list(FILTER_ENTRIES).optional(),
    names: list(FILTER_ENTRIES).optional().describe('Name patterns; `*` stands for any text.'),
    readOnly: z.boolean().optional().describe('`true` keeps read-only tools alone.'),
  })
  .optional()
  .describe('Each list that is not empty must match.')

const format = z.enum(FORMATS).default('mcp').describe('The provider to write definitions for.')
const detail = z.enum(['full', 'summary']).describe('`summary` leaves the schemas out.')

export const searchRequest = z.strictObject({
  query: z
    .union(
      [
        text,
        upToFirstFault(
          z
            .array(text)
            .min(1, 'must not be empty')
            .max(LIMITS.queries, `must hold at most ${LIMITS.queries} queries`),
        ),
      ],
      `must be a string, or a list of up to ${LIMITS.queries} strings`,
    )
    .describe('What the agent needs to do, or a list with one entry for each step.'),
  context: z.string().optional().describe('The user’s own message, blended into every query.'),
  limit: z
    .int()
    .min(1)
    .max(LIMITS.results)
    .optional()
    .describe('Default: 5, or one for each query or named tool if that is more.'),
  ...access,
  filter,
  exclude: list(LIMITS.names).optional().describe('Names of tools that the agent already holds.'),
  format,
  detail: detail.default('full'),
  minScore: z.number().optional().describe('Drops tools that score lower.'),
  dropOff: z
    .number()
    .min(0)
    .max(1)
    .optional()
    .describe('Drops tools below this share of their query’s best score.'),
  maxTokens: z
    .int()
    .min(1)
    .optional()
    .describe('Stops before the definitions pass about this many tokens.'),
  explain: z.boolean().default(false).describe('Adds the parts of each score.'),
})

export const whyRequest = searchRequest.extend({
  tool: z.string().describe('Either of its names.'),
})

export const feedbackRequest = z.strictObject({
  query: text.describe('The query that was searched.'),
  tool: z.string().describe('The tool that was then used, by either of its names.'),
  ...access,
})

export const listRequest = z.strictObject({
  ...access,
  filter,
  cursor: z.string().optional().describe('The previous page’s `nextCursor`.'),
  limit: z.int().min(1).max(LIMITS.names).default(100),
  format,
  detail: detail.default('summary'),
})

export const loadRequest = z.strictObject({
  names: list(LIMITS.results),
  ...access,
  format,
  detail: detail.default('full'),
})

type InFormat<Schema extends z.ZodType, F extends Format> = Omit<z.input<Schema>, 'format'> & {
  format?: F
}

export type SearchRequest<F extends Format = 'mcp'> = InFormat<typeof searchRequest, F>
export type ListRequest<F extends Format = 'mcp'> = InFormat<typeof listRequest, F>
export type LoadRequest<F extends Format = 'mcp'> = InFormat<typeof loadRequest, F>

export type FeedbackRequest = z.input<typeof feedbackRequest>
export type WhyRequest = z.input<typeof whyRequest>

/** The part of any request that bears on what it may see. */
export type AccessRequest = Pick<z.output<typeof searchRequest>, keyof typeof access | 'filter'>

const label = z.string().min(1).max(1024)
const selectors = upToFirstFault(
  z.array(
    z.union(
      [
        label,
        z.strictObject({ source: label }),
        z.strictObject({ category: label }),
        z.strictObject({ tag: label }),
      ],
      'must be a name pattern, or one of { source }, { category } and { tag }',
    ),
  ),
)

export const profileSchema: z.ZodType<Profile, Profile> = z.strictObject({
  description: z.string().max(1024).optional(),
  include: selectors.optional(),
  exclude: selectors.optional(),
  pinned: upToFirstFault(z.array(label)).optional(),
})

export const rollbackRequest = z.strictObject({
  to: z
    .string()
    .optional()
    .describe('A snapshot’s id, or its start. Default: the one that the current one replaced.'),
  allowWider: z.boolean().optional().describe('Goes ahead even if some caller would gain access.'),
  dryRun: z.boolean().optional().describe('Only says what would change.'),
})

export type RollbackOptions = z.output<typeof rollbackRequest>

/** The JSON Schema of what a schema takes. */
export function jsonSchemaOf(schema: z.ZodType) {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: 'input' })
  return rest
}

export const callRequest = z.strictObject({
  name: text.describe('As a search gave it.'),
  arguments: z
    .record(z.string(), z.unknown(), 'must be an object')
    .nullish()
    .describe('As the tool’s input schema describes them.'),
  approved: z
    .boolean()
    .optional()
    .describe(
      '`false` says that nobody approved this call. It then runs only if it needs no approval, whatever the key may approve.',
    ),
  onBehalfOf: text
    .max(256)
    .optional()
    .describe('The end user, for the log and for sessions of their own.'),
  ...access,
})
export type CallRequest = z.input<typeof callRequest>
