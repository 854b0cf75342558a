import * as z from 'zod'
import { DEGRADED } from '../search/reply.js'
import { profileSchema } from '../tool/profile-schema.js'
import { STATUS } from './errors.js'

// These only describe the API. The tests hold real replies to them.

const tool = z.strictObject({
  name: z.string().describe('What a model calls.'),
  originalName: z.string().describe('As published.'),
  source: z.string().optional(),
  category: z.string().optional(),
  approval: z.boolean().describe('Whether a person must confirm each call.'),
  definition: z.record(z.string(), z.unknown()).describe('In the format asked for.'),
  http: z.looseObject({ method: z.string(), path: z.string() }).optional(),
})

const names = z.array(z.string())
const match = z.enum(['strong', 'weak', 'none'])
const explain = z.strictObject({ meaning: z.number(), keywords: z.number(), name: z.number() })
const end = { snapshot: z.string(), degraded: z.array(z.enum(Object.keys(DEGRADED))).optional() }

export const searchReply = z.strictObject({
  match,
  tools: z.array(
    tool.extend({
      score: z.number(),
      prerequisiteOf: z.string().optional().describe('The tool that needs this one first.'),
      explain: explain.optional(),
    }),
  ),
  included: z.array(tool).describe('Pinned, system and provided tools, outside the limit.'),
  hint: z.string().optional().describe('What to try, when `tools` is empty.'),
  ...end,
})

export const listReply = z.strictObject({
  tools: z.array(tool.extend({ tags: names.optional() })),
  total: z.int(),
  nextCursor: z.string().optional(),
  ...end,
})

export const loadReply = z.strictObject({
  tools: z.array(tool),
  missing: z.array(z.string()),
  ...end,
})

export const statusReply = z.strictObject({
  version: z.string(),
  model: z.string(),
  tools: z.int(),
  sources: z.array(z.strictObject({ name: z.string(), tools: z.int() })),
  tokens: z.int().describe('About what all these tools would cost in a prompt.'),
  ...end,
})

export const feedbackReply = z.strictObject({ recorded: z.boolean() })

export const feedbackListReply = z.strictObject({
  tools: z.array(z.strictObject({ name: z.string(), reports: z.int(), counted: z.int() })),
})

export const deletedReply = z.strictObject({ deleted: z.string() })

export const profileReply = z.strictObject({
  name: z.string(),
  from: z.enum(['config', 'api']),
  revision: z.string().describe('Send it as `If-Match` to change or delete the profile.'),
  profile: profileSchema,
})

export const profilesReply = z.strictObject({
  profiles: z
    .array(profileReply.partial().required({ name: true }))
    .describe('Names alone, unless the caller is an admin.'),
})

export const whyReply = z.strictObject({
  tool: z.string(),
  notSearched: z.string().optional(),
  queries: z
    .array(z.strictObject({ rank: z.int(), of: z.int(), score: z.number(), explain, match }))
    .optional(),
  indexed: z.strictObject({ meaning: names, keywords: z.record(z.string(), z.string()) }),
})

export const lintReply = z.strictObject({
  findings: z.array(
    z.looseObject({
      rule: z.string(),
      severity: z.string(),
      tool: z.string(),
      message: z.string(),
    }),
  ),
})

const changes = { snapshot: z.string(), added: names, changed: names, removed: names }

export const snapshotsReply = z.strictObject({
  snapshots: z.array(
    z.strictObject({
      id: z.string(),
      tools: z.int(),
      bytes: z.int(),
      publishedAt: z.string(),
      current: z.boolean(),
    }),
  ),
  heldSince: z.string().optional(),
  report: z
    .strictObject({
      ...changes,
      tools: z.int(),
      embedded: z.int(),
      sources: z.array(
        z.looseObject({ name: z.string(), state: z.enum(['up', 'down']), tools: z.int() }),
      ),
      warnings: z.array(z.string()),
      durationMs: z.number(),
    })
    .optional(),
})

const toolChanges = z.array(z.strictObject({ tool: z.string(), change: z.string() }))

export const rollbackReply = z.strictObject({
  ...changes,
  access: z.strictObject({
    widened: toolChanges,
    narrowed: toolChanges,
    profiles: z.array(z.strictObject({ profile: z.string(), gains: names, losses: names })),
  }),
  applied: z.boolean(),
})

export const healthReply = z.strictObject({ ok: z.literal(true) })

export const failureReply = z.strictObject({
  error: z.strictObject({
    code: z.enum([...Object.keys(STATUS), 'internal']),
    message: z.string(),
  }),
})
