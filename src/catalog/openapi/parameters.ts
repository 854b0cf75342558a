import type { JsonObject } from '../../common/json.js'
import {
  encodingOf,
  HTTP_STYLES,
  type HttpArgument,
  type HttpStyle,
  PLACEHOLDER,
} from '../../tool/http-operation.js'
import { listOf, objectOf, scalarOf, textOf } from './fields.js'
import type { Operation } from './operations.js'
import type { References } from './references.js'

/** One input of an operation, before it has a name of its own among the tool's arguments. */
export interface Input {
  goes: HttpArgument
  schema: unknown
  required: boolean
  description: string
}

const PLACES = ['path', 'query', 'header', 'cookie'] as const

/** Swagger 2's `collectionFormat`s other than commas. */
const DELIMITED = new Map<unknown, HttpStyle>([
  ['ssv', 'spaceDelimited'],
  ['tsv', 'tabDelimited'],
  ['pipes', 'pipeDelimited'],
])

/** The parameters of the path and of the operation, whose own replace the path's. */
export function declaredParameters({ item, fields }: Operation, references: References) {
  const byPlace = new Map<string, JsonObject>()
  for (const written of [...listOf(item.parameters), ...listOf(fields.parameters)]) {
    const parameter = references.follow(written)
    if (!parameter) continue
    const name = scalarOf(parameter.name)
    const key = `${textOf(parameter.in)} ${parameter.in === 'header' ? name.toLowerCase() : name}`
    if (name || parameter.in === 'body') byPlace.set(key, parameter)
  }
  return [...byPlace.values()]
}

/** The inputs outside the body. The path decides which of its own exist, whatever is declared. */
export function parameterInputs(path: string, parameters: readonly JsonObject[]): Input[] {
  const placeholders = new Set([...path.matchAll(PLACEHOLDER)].map((match) => match[1]!))
  const inPath = new Map(
    parameters.filter((it) => it.in === 'path').map((it) => [scalarOf(it.name), it]),
  )
  return PLACES.flatMap((place) => {
    const here =
      place === 'path'
        ? [...placeholders].map((name) => inPath.get(name) ?? { name, type: 'string' })
        : parameters.filter((parameter) => parameter.in === place)
    return here.map((parameter) => inputOf(parameter, place))
  })
}

export function inputOf(parameter: JsonObject, place: HttpArgument['in']): Input {
  const [media] = Object.entries(objectOf(parameter.content))
  const { description, required } = parameter
  const isJson = media && encodingOf(media[0]) === 'json'
  return {
    goes: {
      in: place,
      name: scalarOf(parameter.name),
      ...(isJson ? { style: 'json' } : styleOf(parameter)),
    },
    // Swagger 2 writes a schema's keywords on the parameter itself.
    schema: objectOf(media?.[1]).schema ?? parameter.schema ?? parameter,
    required: place === 'path' || required === true || required === 'true',
    description: textOf(description),
  }
}

export function styleOf(fields: JsonObject): Pick<HttpArgument, 'style' | 'explode'> {
  const { type, collectionFormat, explode } = fields
  if (type === 'array') {
    const style = DELIMITED.get(collectionFormat)
    return style ? { style } : collectionFormat === 'multi' ? {} : { explode: false }
  }
  const style = HTTP_STYLES.find((known) => known === fields.style)
  return { ...(style && { style }), ...(typeof explode === 'boolean' && { explode }) }
}
