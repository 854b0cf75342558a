import type { JsonObject } from '../../common/json.js'
import type { Tool, ToolAnnotations } from '../../tool/tool.js'
import { placesOf } from './argument-names.js'
import { bodyOf } from './body.js'
import { credentialsOf } from './credentials.js'
import { cut, DESCRIPTION_LENGTH, textOf } from './fields.js'
import { inputSchemaOf } from './input-schema.js'
import type { Operation } from './operations.js'
import { declaredParameters, type Input, parameterInputs } from './parameters.js'
import type { References } from './references.js'
import { createSchemaReader } from './schema-reader.js'
import { descriptionOf, tagsOf } from './wording.js'

export function createToolMaker(
  spec: JsonObject,
  references: References,
): (operation: Operation, name: string) => Tool {
  const read = createSchemaReader(references)
  const isCredential = credentialsOf(spec, references)
  const textAbout = ({ description, schema }: Input) =>
    description || textOf(read(schema).keywords.description)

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
    return {
      name,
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
  }
}

function annotationsOf(method: string): ToolAnnotations {
  if (method === 'GET' || method === 'HEAD') return { readOnlyHint: true }
  return { readOnlyHint: false, ...(method === 'DELETE' && { destructiveHint: true }) }
}
