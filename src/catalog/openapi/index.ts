import type { Tool, ToolAnnotations } from '../../tool/tool.js'
import { checkToolCount } from '../catalog.js'
import type { Document } from '../document.js'
import { placesOf } from './argument-names.js'
import { bodyOf } from './body.js'
import { credentialsOf } from './credentials.js'
import { cut, textOf } from './fields.js'
import { inputSchemaOf } from './input-schema.js'
import { baseUrlOf, operationsOf, specOf } from './operations.js'
import { declaredParameters, parameterInputs } from './parameters.js'
import { loadReferences } from './references.js'
import { createSchemaReader } from './schema-reader.js'
import { descriptionOf, idOf, namesOf, tagsOf } from './wording.js'

export interface OpenApiOptions {
  /** Where the document was read from. References to other files start here. */
  file: string
  /** The folder that those files must be inside. Default: no other file is read. */
  root?: string
}

export interface OpenApiTools {
  tools: { tool: Tool; place: () => string }[]
  /** The spec's own address for the API, if it gives a whole one. */
  baseUrl?: string
  /** The other files that the spec is made of. */
  files: string[]
  warnings: string[]
}

const ARGUMENT_DESCRIPTION = 1000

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

  const read = createSchemaReader(references)
  const isCredential = credentialsOf(spec, references)
  const names = namesOf(operations)
  const renamed = new Set(operations.map(idOf).filter((id, i) => id && id !== names[i]))
  for (const id of renamed) {
    warnings.push(
      `${options.file}: several operations have the id ${JSON.stringify(id)}, so each is named by its method and path.`,
    )
  }

  const tools = operations.map((operation, i) => {
    const { method, path, place } = operation
    const parameters = declaredParameters(operation, references)
    const { contentType, inputs: body } = bodyOf(operation, parameters, { spec, references, read })
    const inputs = [...parameterInputs(path, parameters), ...body].filter(
      ({ goes, description, schema }) =>
        !isCredential(goes.in, goes.name, description || textOf(read(schema).keywords.description)),
    )
    const places = placesOf(inputs)
    const properties = inputs.map(({ schema, required, description }, at) => ({
      name: places[at]!.argument ?? places[at]!.name,
      schema,
      required,
      description: cut(description, ARGUMENT_DESCRIPTION),
    }))
    const tags = tagsOf(operation)
    const tool: Tool = {
      name: names[i]!,
      description: descriptionOf(operation),
      inputSchema: inputSchemaOf(properties, read),
      annotations: annotationsOf(method),
      ...(tags.length > 0 && { tags }),
      http: {
        method,
        path,
        ...(places.length > 0 && { arguments: places }),
        ...(contentType && { contentType }),
      },
    }
    return { tool, place }
  })
  return { tools, baseUrl: baseUrlOf(spec), files: references.files, warnings }
}

function annotationsOf(method: string): ToolAnnotations {
  if (method === 'GET' || method === 'HEAD') return { readOnlyHint: true }
  return { readOnlyHint: false, ...(method === 'DELETE' && { destructiveHint: true }) }
}
