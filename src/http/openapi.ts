import * as z from 'zod'
import { VERSION } from '../common/version.js'
import { listRequest, loadRequest, searchRequest } from '../search/request.js'
import { FILTER_PARAMETERS } from './read-request.js'
import {
  failureReply,
  healthReply,
  listReply,
  loadReply,
  searchReply,
  statusReply,
} from './reply-schemas.js'

/** The OpenAPI document, made from the schemas that check the requests. */
export function describeApi(): object {
  return {
    openapi: '3.1.0',
    info: {
      title: 'toolsift',
      version: VERSION,
      description: 'Finds the few tools that an agent’s task needs.',
    },
    paths: {
      '/v1/search': {
        post: operation('search', 'Find the tools for a task', searchReply, body(searchRequest)),
      },
      '/v1/tools': {
        get: operation('listTools', 'Page through the tools', listReply, {
          parameters: listParameters(),
        }),
      },
      '/v1/tools/load': {
        post: operation('loadTools', 'Get tools by name', loadReply, body(loadRequest)),
      },
      '/v1/status': { get: operation('status', 'Describe what is being served', statusReply) },
      '/healthz': { get: operation('health', 'Check that the server is up', healthReply) },
    },
  }
}

function operation(operationId: string, summary: string, reply: z.ZodType, input: object = {}) {
  const responses = {
    200: { description: 'Success', content: json(reply) },
    default: { description: 'Failure', content: json(failureReply) },
  }
  return { operationId, summary, ...input, responses }
}

function listParameters() {
  const { cursor, limit, profile, format, detail } = listRequest.shape
  const repeated = [...Object.keys(FILTER_PARAMETERS), 'scope'].map(
    (name) => [name, z.array(z.string())] as const,
  )
  const single = Object.entries({ cursor, limit, profile, format, detail, readOnly: z.boolean() })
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
