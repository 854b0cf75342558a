import type { JsonObject } from '../../common/json.js'
import {
  encodingOf,
  HTTP_STYLES,
  type HttpArgument,
  type HttpStyle,
  isReservedHeader,
  PLACEHOLDER,
} from '../../tool/http-operation.js'
import { claimName, listOf, objectOf, scalarOf, trimmedText } from './fields.js'
import { SAFE_ARGUMENT } from './keywords.js'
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
    const key = `${trimmedText(parameter.in)} ${parameter.in === 'header' ? name.toLowerCase() : name}`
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
    description: trimmedText(description),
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

/** Leaves room for a number at the end. */
const STEM_LENGTH = 56

/** Gives each input a safe name of its own. In a clash, the later one is prefixed with its place. */
export function placesOf(inputs: readonly Input[]): HttpArgument[] {
  const wanted = inputs.map(({ goes: { name } }) => (isUsable(name) ? name : safeName(name)))
  const taken = new Set(wanted)
  const used = new Set<string>()
  return inputs.map(({ goes }, i) => {
    const own = wanted[i]!
    const prefix = goes.in === 'field' ? 'body' : goes.in
    const argument = used.has(own) ? claimName(safeName(`${prefix}_${own}`), taken) : own
    used.add(own)
    return argument === goes.name ? goes : { ...goes, argument }
  })
}

/** Validators drop a property named `__proto__`. */
function isUsable(name: string): boolean {
  return SAFE_ARGUMENT.test(name) && name !== '__proto__'
}

function safeName(name: string): string {
  return (name.match(/[A-Za-z0-9.-]+/g) ?? ['value']).join('_').slice(0, STEM_LENGTH)
}

/** Whether an input is the deployment's to supply, so that a model must not be asked for it. */
export type IsCredential = (place: string, name: string, description: string) => boolean

const CREDENTIAL_NAME =
  /^(x-)?((api|access|auth|oauth|bearer|private)[-_]?token|token|api[-_]?key)$/i
/** Outside a header, a `token` may as well be a page's, a card's or an invitation's. */
const CREDENTIAL_TEXT = /^(\w+ ){0,2}(auth(entication|orization)? token|api key)\b/i

export function credentialsOf(spec: JsonObject, references: References): IsCredential {
  const schemes = objectOf(spec.components).securitySchemes ?? spec.securityDefinitions
  const declared = new Set(
    Object.values(references.follow(schemes) ?? {})
      .map((scheme) => references.follow(scheme) ?? {})
      .filter(({ type }) => type === 'apiKey')
      .map((scheme) => `${trimmedText(scheme.in)} ${trimmedText(scheme.name)}`.toLowerCase()),
  )
  return (place, name, description) => {
    if (declared.has(`${place} ${name}`.toLowerCase())) return true
    if (place === 'header') return isReservedHeader(name) || CREDENTIAL_NAME.test(name)
    return place !== 'path' && CREDENTIAL_NAME.test(name) && CREDENTIAL_TEXT.test(description)
  }
}
