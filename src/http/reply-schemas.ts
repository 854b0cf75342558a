import * as z from 'zod'
import { DEGRADED } from '../search/reply.js'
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

const end = { snapshot: z.string(), degraded: z.array(z.enum(Object.keys(DEGRADED))).optional() }

export const searchReply = z.strictObject({
  match: z.enum(['strong', 'weak', 'none']),
  tools: z.array(
    tool.extend({
      score: z.number(),
      explain: z
        .strictObject({ meaning: z.number(), keywords: z.number(), name: z.number() })
        .optional(),
    }),
  ),
  included: z.array(tool).describe('Pinned, system and provided tools, outside the limit.'),
  hint: z.string().optional().describe('What to try, when `tools` is empty.'),
  ...end,
})

export const listReply = z.strictObject({
  tools: z.array(tool),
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
  ...end,
})

export const healthReply = z.strictObject({ ok: z.literal(true) })

export const failureReply = z.strictObject({
  error: z.strictObject({
    code: z.enum([...Object.keys(STATUS), 'internal']),
    message: z.string(),
  }),
})
