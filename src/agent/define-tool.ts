import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec'
import { ANONYMOUS } from '../access/caller.js'
import { checkArguments } from '../call/arguments.js'
import { checkAgainst, checkInTime } from '../call/check-schema.js'
import type { Checked, ToolContext } from '../call/runnable.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { JsonObject } from '../common/json.js'
import type { JsonSchema, Tool } from '../tool/tool.js'

/** The type of `services` in a tool that names no other. Add to it with `declare module`. */
// biome-ignore lint/suspicious/noEmptyInterface: applications fill it in.
export interface Services {}

type InputSchema = StandardSchemaV1 | JsonSchema
type ArgumentsOf<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferInput<S> : JsonObject
type InputOf<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferOutput<S> : JsonObject

export interface ToolOptions<Schema, Output, S>
  extends Omit<Tool, 'inputSchema' | 'approval' | 'http'> {
  /** Zod, any other Standard Schema, or plain JSON Schema. Default: no arguments. */
  input?: Schema
  /** What the model sees, if `input`'s library cannot write JSON Schema. Default: from `input`. */
  inputSchema?: JsonSchema
  /** Whether a person must confirm a call. Default: false. */
  approval?:
    | boolean
    | ((input: InputOf<Schema>, context: ToolContext<S>) => boolean | Promise<boolean>)
  /** Default: the toolbox's. */
  timeoutMs?: number
  run: (input: InputOf<Schema>, context: ToolContext<S>) => Output
}

/** A tool that runs in this process, whatever its input. */
export interface LocalTool<S = unknown> extends Tool {
  validate?: (args: JsonObject) => Checked | Promise<Checked>
  needsApproval?: (input: never, context: ToolContext<S>) => boolean | Promise<boolean>
  timeoutMs?: number
  run: (input: never, context: ToolContext<S>) => unknown
}

export interface DefinedTool<Schema = InputSchema, Output = unknown, S = Services>
  extends LocalTool<S> {
  run: (input: InputOf<Schema>, context: ToolContext<S>) => Output
  /** For tests: checks the arguments and runs the tool, with no approval. Errors are thrown. */
  invoke(
    args: ArgumentsOf<Schema>,
    context?: Partial<ToolContext<Partial<S>>>,
  ): Promise<Awaited<Output>>
}

/**
 * A typed tool. It is a plain `Tool` too, so `createToolSearch({ tools })` takes it as it is.
 *
 * @example
 * const double = defineTool({
 *   name: 'double',
 *   description: 'Double a number.',
 *   input: z.object({ n: z.number() }),
 *   run: ({ n }) => n * 2,
 * })
 */
export function defineTool<
  Schema extends InputSchema = JsonSchema,
  Output = unknown,
  S = Services,
>({
  input,
  approval = false,
  ...fields
}: ToolOptions<Schema, Output, S>): DefinedTool<Schema, Output, S> {
  const inputSchema = fields.inputSchema ?? jsonSchemaOf(fields.name, input)
  if (![inputSchema.type ?? 'object'].flat().includes('object')) {
    throw badTool(fields.name, 'its input must be an object, since arguments have names.')
  }
  const hasPatterns = /"(pattern|format)/.test(JSON.stringify(inputSchema))
  const tool: DefinedTool<Schema, Output, S> = {
    ...fields,
    inputSchema,
    ...(typeof approval === 'function'
      ? { approval: false, needsApproval: approval }
      : { approval: Boolean(approval) }),
    validate: (args) =>
      isStandard(input) ? check(input, args, hasPatterns) : checkAgainst(inputSchema, args),
    async invoke(args, given): Promise<Awaited<Output>> {
      const { signal } = new AbortController()
      const context = {
        services: {},
        signal,
        caller: ANONYMOUS,
        attributes: {},
        callId: '',
        ...given,
      }
      const { input: checked } = await checkArguments(tool, args as JsonObject)
      return await tool.run(checked as InputOf<Schema>, context as ToolContext<S>)
    },
  }
  return tool
}

/** Tools without their code. As JSON, this is a catalog file for `toolsift build`. */
export function exportCatalog(tools: readonly LocalTool<never>[]): { tools: Tool[] } {
  // A tool in a file needs approval unless it says otherwise.
  const stated = tools.map(({ timeoutMs, approval = false, ...tool }) => ({ ...tool, approval }))
  return JSON.parse(JSON.stringify({ tools: stated }))
}

function isStandard(input: unknown): input is StandardSchemaV1 {
  return '~standard' in Object(input)
}

function jsonSchemaOf(name: string, input: InputSchema | undefined): JsonSchema {
  if (!input) return { type: 'object', properties: {} }
  if (!isStandard(input)) {
    if (!Object.values(input).some(isStandard)) return input
    throw badTool(name, 'its input is a set of schemas. Make it one, as with z.object({ … }).')
  }
  const { jsonSchema, vendor } = input['~standard'] as StandardSchemaV1.Props &
    Partial<StandardJSONSchemaV1.Props>
  try {
    if (!jsonSchema) throw new Error(`this ${vendor} schema has no converter`)
    const { $schema, ...schema } = jsonSchema.input({ target: 'draft-2020-12' })
    return schema
  } catch (error) {
    const fault = `its input cannot be written as JSON Schema (${messageOf(error)}). Give inputSchema beside it.`
    throw badTool(name, fault)
  }
}

async function check(
  schema: StandardSchemaV1,
  args: JsonObject,
  hasPatterns: boolean,
): Promise<Checked> {
  const validate = () => schema['~standard'].validate(args)
  const result = await (hasPatterns ? checkInTime(validate) : validate())
  if ('faults' in result) return result
  if (!result.issues) return { input: result.value }
  const faults = result.issues.map(({ path = [], message }) => {
    const keys = path.map((part) => String(typeof part === 'object' ? part.key : part))
    return keys.length > 0 ? `${keys.join('.')}: ${message}` : message
  })
  return { faults }
}

function badTool(name: string, fault: string): ToolsiftError {
  return new ToolsiftError('invalid_catalog', `Tool ${JSON.stringify(name)}: ${fault}`)
}
