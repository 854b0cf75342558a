import { ToolsiftError } from '../../common/errors.js'
import type { JsonObject } from '../../common/json.js'
import { LIMITS } from '../../common/limits.js'
import type { Tool, ToolAnnotations } from '../../tool/tool.js'
import { checkToolCount } from '../catalog.js'
import type { Document } from '../document.js'
import { bodyOf } from './body.js'
import { cut, DESCRIPTION_LENGTH, trimmedText } from './fields.js'
import { inputSchemaOf } from './input-schema.js'
import type { Operation } from './operations.js'
import {
  baseUrlOf,
  descriptionOf,
  idOf,
  namesOf,
  operationsOf,
  ownServerOf,
  specOf,
  tagsOf,
} from './operations.js'
import {
  credentialsOf,
  declaredParameters,
  type Input,
  parameterInputs,
  placesOf,
} from './parameters.js'
import type { References } from './references.js'
import { loadReferences } from './references.js'
import { createSchemaReader } from './schema-reader.js'

export interface OpenApiOptions {
  /** Where the document was read from. References to other files start here. */
  file: string
  /** The folder that those files must be inside. Default: no other file is read. */
  root?: string
  /** Hears of each operation that cannot be read, which is then left out. Default: one fails the document. */
  onBadTool?(error: unknown): void
}

export interface OpenApiTools {
  tools: { tool: Tool; place: () => string }[]
  /** The spec's own address for the API, if it gives a whole one. */
  baseUrl?: string
  /** The other files that the spec is made of. */
  files: string[]
  warnings: string[]
}

/** Makes a tool of each operation of an OpenAPI 3 or Swagger 2 document. */
export async function toolsFromOpenApi(
  document: Document,
  options: OpenApiOptions,
): Promise<OpenApiTools> {
  const spec = specOf(document)
  const warnings: string[] = []
  const references = await loadReferences(document, options, (text) => warnings.push(text))
  const operations = operationsOf(document, references)
  checkToolCount(operations.length, options.file)
  if (operations.length === 0) warnings.push(`${options.file} describes no operations.`)

  const names = namesOf(operations)
  const renamed = new Set(operations.map(idOf).filter((id, i) => id && id !== names[i]))
  for (const id of renamed) {
    warnings.push(
      `${options.file}: several operations have the id ${JSON.stringify(id)}, so each is named by its method and path.`,
    )
  }

  const makeTool = createToolMaker(spec, references)
  let characters = 0
  const tools = operations.flatMap((operation, i) => {
    let tool: Tool
    try {
      tool = makeTool(operation, names[i]!)
    } catch (error) {
      if (!options.onBadTool) throw error
      options.onBadTool(error)
      return []
    }
    // References can make a small spec stand for a huge catalog.
    characters += JSON.stringify(tool).length
    if (characters > LIMITS.catalogFileBytes) {
      const message = `The tools of ${options.file} come to more than the limit of ${LIMITS.catalogFileBytes / 2 ** 20} MB.`
      throw new ToolsiftError('invalid_catalog', message)
    }
    return { tool, place: operation.place }
  })
  return { tools, baseUrl: baseUrlOf(spec), files: references.files, warnings }
}

function createToolMaker(
  spec: JsonObject,
  references: References,
): (operation: Operation, name: string) => Tool {
  const read = createSchemaReader(references)
  const isCredential = credentialsOf(spec, references)
  const textAbout = ({ description, schema }: Input) =>
    description || trimmedText(read(schema).keywords.description)

  return (operation, name) => {
    const { method, path } = operation
    const parameters = declaredParameters(operation, references)
    const { contentType, inputs: body } = bodyOf(operation, parameters, { spec, references, read })
    const inputs = [...parameterInputs(path, parameters), ...body].filter(
      (input) => !isCredential(input.goes.in, input.goes.name, textAbout(input)),
    )
    const places = placesOf(inputs)
    const properties = inputs.map((input, i) => {
      const { name, argument = name } = places[i]!
      // Its safe name has lost these letters, and with them what it means.
      const text = /\P{ASCII}/u.test(name) ? `(${name}) ${textAbout(input)}` : input.description
      return { ...input, name: argument, description: cut(text.trim(), DESCRIPTION_LENGTH) }
    })
    const tags = tagsOf(operation)
    const server = ownServerOf(operation, spec)
    return {
      name,
      description: descriptionOf(operation),
      inputSchema: inputSchemaOf(properties, read),
      annotations: annotationsOf(method),
      ...(tags.length > 0 && { tags }),
      http: {
        method,
        path,
        ...(server && { server }),
        ...(places.length > 0 && { arguments: places }),
        ...(contentType && { contentType }),
      },
    }
  }
}

function annotationsOf(method: string): ToolAnnotations {
  if (method === 'GET' || method === 'HEAD') return { readOnlyHint: true }
  return { readOnlyHint: false, ...(method === 'DELETE' && { destructiveHint: true }) }
}
