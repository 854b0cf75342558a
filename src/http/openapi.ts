import * as z from 'zod'
import { rollbackRequest } from '../admin/snapshots.js'
import { VERSION } from '../common/version.generated.js'
import {
  feedbackRequest,
  listRequest,
  loadRequest,
  searchRequest,
  whyRequest,
} from '../search/request.js'
import { profileSchema } from '../tool/profile-schema.js'
import { FILTER_PARAMETERS } from './read-request.js'
import * as replies from './reply-schemas.js'

const REVISION = { name: 'If-Match', in: 'header', schema: { type: 'string' } }
const inPath = (name: string) => [{ name, in: 'path', required: true, schema: { type: 'string' } }]

/** The OpenAPI document, made from the schemas that check the requests. */
export function describeApi(): object {
  return {
    openapi: '3.1.0',
    info: {
      title: 'toolsift',
      version: VERSION,
      description: 'Finds the few tools that an agent’s task needs.',
    },
    components: {
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer', description: 'An API key or a JWT.' },
      },
    },
    security: [{ bearer: [] }],
    paths: {
      '/v1/search': {
        post: operation(
          'search',
          'Find the tools for a task',
          replies.searchReply,
          body(searchRequest),
        ),
      },
      '/v1/tools': {
        get: operation('listTools', 'Page through the tools', replies.listReply, {
          parameters: listParameters(),
        }),
      },
      '/v1/tools/load': {
        post: operation('loadTools', 'Get tools by name', replies.loadReply, body(loadRequest)),
      },
      '/v1/status': {
        get: operation('status', 'Describe what is being served', replies.statusReply),
      },
      '/v1/feedback': {
        post: operation(
          'sendFeedback',
          'Report that a query led to a tool (feedback role)',
          replies.feedbackReply,
          body(feedbackRequest),
        ),
        get: operation(
          'listFeedback',
          'Count each tool’s reports (admin)',
          replies.feedbackListReply,
        ),
        delete: operation('resetFeedback', 'Forget all feedback (admin)', replies.deletedReply),
      },
      '/v1/feedback/{tool}': {
        parameters: inPath('tool'),
        delete: operation(
          'resetToolFeedback',
          'Forget one tool’s feedback (admin)',
          replies.deletedReply,
        ),
      },
      '/v1/profiles': {
        get: operation('listProfiles', 'List the profiles', replies.profilesReply),
      },
      '/v1/profiles/{name}': {
        parameters: inPath('name'),
        get: operation('getProfile', 'Get a profile (admin)', replies.profileReply),
        put: operation('saveProfile', 'Create or replace a profile (admin)', replies.profileReply, {
          ...body(profileSchema),
          parameters: [REVISION],
        }),
        delete: operation('deleteProfile', 'Delete a profile (admin)', replies.deletedReply, {
          parameters: [REVISION],
        }),
      },
      '/v1/why': {
        post: operation(
          'why',
          'Explain one tool’s rank, or what hides it (admin)',
          replies.whyReply,
          body(whyRequest),
        ),
      },
      '/v1/lint': {
        get: operation('lint', 'Find faults in the catalog (admin)', replies.lintReply),
      },
      '/v1/snapshots': {
        get: operation(
          'listSnapshots',
          'List the kept snapshots, with the last build’s report (admin)',
          replies.snapshotsReply,
        ),
      },
      '/v1/snapshots/rollback': {
        post: operation(
          'rollback',
          'Serve an earlier snapshot (admin)',
          replies.rollbackReply,
          body(rollbackRequest),
        ),
      },
      '/healthz': {
        get: operation('health', 'Check that the server is up', replies.healthReply, {
          security: [],
        }),
      },
    },
  }
}

function operation(operationId: string, summary: string, reply: z.ZodType, input: object = {}) {
  const responses = {
    '2XX': { description: 'Success', content: json(reply) },
    default: { description: 'Failure', content: json(replies.failureReply) },
  }
  return { operationId, summary, ...input, responses }
}

function listParameters() {
  const { cursor, limit, profile, format, detail } = listRequest.shape
  const repeated = [...Object.keys(FILTER_PARAMETERS), 'scope'].map(
    (name) => [name, z.array(z.string())] as const,
  )
  const single = Object.entries({
    cursor,
    limit,
    profile,
    format,
    detail,
    readOnly: z.boolean(),
    attributes: z.string().describe('A JSON object.'),
  })
  return [...single, ...repeated].map(([name, schema]) => ({
    name,
    in: 'query',
    schema: jsonSchema(schema),
  }))
}

const body = (schema: z.ZodType) => ({ requestBody: { required: true, content: json(schema) } })
const json = (schema: z.ZodType) => ({ 'application/json': { schema: jsonSchema(schema) } })

function jsonSchema(schema: z.ZodType): object {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: 'input' })
  return rest
}
