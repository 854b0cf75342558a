import { encodeJson } from '../common/bytes.js'
import { anthropicSchema, portableSchema } from './provider-schema.js'
import { withoutUnusedDefinitions } from './schema.js'
import type { JsonSchema, Tool, ToolAnnotations } from './tool.js'

export const FORMATS = [
  'mcp',
  'openai-chat',
  'openai-responses',
  'anthropic',
  'gemini',
  'bedrock',
] as const
export type Format = (typeof FORMATS)[number]

/** `summary` leaves the schemas out. */
export type Detail = 'full' | 'summary'

/** What a model is told of a tool. */
export type ToolSpec = Pick<Tool, 'name' | 'description' | 'inputSchema'>

type Json = null | boolean | number | string | Json[] | { [key: string]: Json }
/** Typed as JSON, which the Bedrock and MCP SDKs ask for. */
type ObjectSchema = { type: 'object'; [keyword: string]: Json }
type Described = { name: string; description: string }

/** A tool's definition as each provider takes it. */
export interface Definitions {
  mcp: Described & {
    title?: string
    inputSchema: ObjectSchema
    outputSchema?: JsonSchema
    annotations?: ToolAnnotations
  }
  'openai-chat': { type: 'function'; function: Described & { parameters: ObjectSchema } }
  'openai-responses': Described & { type: 'function'; parameters: ObjectSchema; strict: false }
  anthropic: Described & { input_schema: ObjectSchema }
  gemini: Described & { parametersJsonSchema: ObjectSchema }
  bedrock: { toolSpec: Described & { inputSchema: { json: ObjectSchema } } }
}

const flat = (tool: Tool) => portableSchema(tool.inputSchema) as ObjectSchema
const forClaude = (tool: Tool) => anthropicSchema(tool.inputSchema) as ObjectSchema

const WRITERS: { [F in Format]: (tool: Tool, head: Described) => Definitions[F] } = {
  mcp: ({ title, inputSchema, outputSchema, annotations }, head) => ({
    ...head,
    ...(title && { title }),
    inputSchema: { ...withoutUnusedDefinitions(inputSchema), type: 'object' } as ObjectSchema,
    ...(outputSchema && { outputSchema: withoutUnusedDefinitions(outputSchema) }),
    ...(annotations && { annotations }),
  }),
  'openai-chat': (tool, head) => ({
    type: 'function',
    function: { ...head, parameters: flat(tool) },
  }),
  // Strict mode refuses most schemas that were not written for it.
  'openai-responses': (tool, head) => ({
    type: 'function',
    ...head,
    parameters: flat(tool),
    strict: false,
  }),
  anthropic: (tool, head) => ({ ...head, input_schema: forClaude(tool) }),
  gemini: (tool, head) => ({ ...head, parametersJsonSchema: flat(tool) }),
  // Bedrock refuses an empty description.
  bedrock: (tool, { name, description }) => ({
    toolSpec: { name, description: description || name, inputSchema: { json: forClaude(tool) } },
  }),
}

const SCHEMA_KEYS = [
  'inputSchema',
  'outputSchema',
  'parameters',
  'input_schema',
  'parametersJsonSchema',
]

/** The definition to send to a provider. */
export function toDefinition<F extends Format>(
  tool: Tool,
  format: F,
  detail: Detail = 'full',
): Definitions[F] {
  const definition = WRITERS[format](tool, { name: tool.name, description: tool.description })
  if (detail === 'full') return definition
  return JSON.parse(
    JSON.stringify(definition, (key, value) => (SCHEMA_KEYS.includes(key) ? undefined : value)),
  )
}

/**
 * With the o200k tokenizer, a catalog's definitions average a little more than this, so a budget
 * tends to err on the safe side. One definition full of codes or symbols can be well under.
 * `bench/tokens.ts` measures both.
 */
const BYTES_PER_TOKEN = 4

/** About how many tokens a definition costs in a prompt. */
export function estimateTokens(definition: unknown): number {
  return Math.ceil(encodeJson(definition).length / BYTES_PER_TOKEN)
}
