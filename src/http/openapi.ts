import * as z from 'zod'
import { VERSION } from '../common/version.generated.js'
import { REPLIES } from '../schema/replies.js'
import { jsonSchemaOf, listRequest } from '../schema/requests.js'
import { FILTER_PARAMETERS } from './read-request.js'
import type { Route } from './routes.js'

type Described = Omit<Route<never>, 'answer'>

const HEALTH: Described = {
  id: 'health',
  method: 'GET',
  path: '/healthz',
  summary: 'Check that the server is up',
  reply: 'health',
}
const PATH_PARAMETER = /:(\w+)/g
const text = { type: 'string' }

/** The OpenAPI document of the routes that an app serves. */
export function describeApi(routes: readonly Described[]): object {
  const paths: Record<string, object> = {}
  for (const route of [...routes, HEALTH]) {
    const path = route.path.replace(PATH_PARAMETER, '{$1}')
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operationOf(route) }
  }
  const bearer = { type: 'http', scheme: 'bearer', description: 'An API key or a JWT.' }
  return {
    openapi: '3.1.0',
    info: {
      title: 'toolsift',
      version: VERSION,
      description: 'Finds the few tools that an agent’s task needs.',
    },
    components: { securitySchemes: { bearer } },
    security: [{ bearer: [] }],
    paths,
  }
}

function operationOf({ id, path, summary, role, body, reads, reply }: Described): object {
  const parameters = [
    ...Array.from(path.matchAll(PATH_PARAMETER), ([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: text,
    })),
    ...(reads === 'revision' ? [{ name: 'If-Match', in: 'header', schema: text }] : []),
    ...(reads === 'list' ? listParameters() : []),
  ]
  return {
    operationId: id,
    summary: role ? `${summary} (${role} role)` : summary,
    security: path === HEALTH.path ? [] : undefined,
    parameters: parameters.length > 0 ? parameters : undefined,
    requestBody: body && { required: true, content: json(body) },
    responses: {
      '2XX': { description: 'Success', content: json(REPLIES[reply]) },
      default: { description: 'Failure', content: json(REPLIES.failure) },
    },
  }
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
    schema: jsonSchemaOf(schema),
  }))
}

const json = (schema: z.ZodType) => ({ 'application/json': { schema: jsonSchemaOf(schema) } })
