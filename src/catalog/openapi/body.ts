import type { JsonObject } from '../../common/json.js'
import { type BodyEncoding, encodingOf } from '../../tool/http-operation.js'
import { listOf, objectOf, trimmedText } from './fields.js'
import type { Operation } from './operations.js'
import { type Input, inputOf, styleOf } from './parameters.js'
import type { References } from './references.js'
import type { SchemaReader } from './schema-reader.js'

export interface Body {
  contentType?: string
  inputs: Input[]
}

interface Context {
  spec: JsonObject
  references: References
  read: SchemaReader
}

/** JSON says most exactly what a model meant. */
const PREFERRED: BodyEncoding[] = ['json', 'form', 'multipart', 'raw']
/** A body with more fields, or put together from more parts, stays one argument. */
const MOST_FIELDS = 200
const MOST_PARTS = 50

/** An object body gives an input for each field; any other is a single input, `body`. */
export function bodyOf(operation: Operation, parameters: JsonObject[], context: Context): Body {
  const consumes = listOf(operation.fields.consumes ?? context.spec.consumes).map(trimmedText)

  const form = parameters.filter((parameter) => parameter.in === 'formData')
  if (form.length > 0) {
    const inputs = form.map((field) => marked(inputOf(field, 'field'), context.read))
    const encodings = consumes.map(encodingOf)
    const isMultipart =
      inputs.some(({ goes }) => goes.file) ||
      (encodings.includes('multipart') && !encodings.includes('form'))
    const contentType = isMultipart ? 'multipart/form-data' : 'application/x-www-form-urlencoded'
    return { contentType, inputs }
  }

  const swagger = parameters.find((parameter) => parameter.in === 'body')
  const body = swagger ?? context.references.follow(operation.fields.requestBody)
  const offered = swagger ? consumes : Object.keys(objectOf(body?.content))
  if (!body || (!swagger && offered.length === 0)) return { inputs: [] }
  const chosen = preferred(offered)
  const media = swagger ?? objectOf(objectOf(body.content)[chosen])
  return bodyFrom(body, media, concrete(chosen, media, context.read), context.read)
}

function preferred(offered: readonly string[]): string {
  const rank = (type: string) =>
    type === 'application/json' ? -1 : PREFERRED.indexOf(encodingOf(type))
  return offered.toSorted((a, b) => rank(a) - rank(b))[0] ?? '*/*'
}

/** A wildcard cannot be sent as a body's type. */
function concrete(type: string, media: JsonObject, read: SchemaReader): string {
  if (!type.includes('*')) return type
  return holdsFile(media.schema, read) ? 'application/octet-stream' : 'application/json'
}

function bodyFrom(
  body: JsonObject,
  media: JsonObject,
  contentType: string,
  read: SchemaReader,
): Body {
  const required = body.required === true
  const isRaw = encodingOf(contentType) === 'raw'
  const object = isRaw ? undefined : fieldsOf(media.schema, read)
  if (!object) {
    const isText = isRaw && !holdsFile(media.schema, read)
    const schema = isText ? { type: 'string' } : media.schema
    const description =
      trimmedText(body.description) || (isText ? `The body, as ${contentType}.` : '')
    const input: Input = { goes: { in: 'body', name: 'body' }, schema, required, description }
    return { contentType, inputs: [marked(input, read)] }
  }
  const inputs = [...object.fields].map(([name, schema]) => {
    const style = styleOf(objectOf(objectOf(media.encoding)[name]))
    const goes = { in: 'field', name, ...style } as const
    // Many specs forget to require the body, so only an outright `false` frees its fields.
    const isNeeded = body.required !== false && object.required.has(name)
    return marked({ goes, schema, required: isNeeded, description: '' }, read)
  })
  return { contentType, inputs }
}

/** The fields of an object with a fixed set of them, through references and `allOf`. */
function fieldsOf(schema: unknown, read: SchemaReader) {
  const fields = new Map<string, unknown>()
  const required = new Set<unknown>()
  const parts = new Set([schema])
  for (const part of parts) {
    const { keywords, target, single, lists, named } = read(part)
    const isFixed =
      single.length === 0 &&
      keywords.additionalProperties !== true &&
      lists.every(([keyword, list]) => keyword === 'allOf' && list.length <= MOST_PARTS) &&
      named.every(([keyword, own]) => keyword === 'properties' && own.size <= MOST_FIELDS)
    if (!isFixed || parts.size > MOST_PARTS) return undefined
    for (const inner of target ? [target.schema] : (lists[0]?.[1] ?? [])) parts.add(inner)
    for (const [name, inner] of named[0]?.[1] ?? []) {
      fields.set(name, fields.has(name) ? { allOf: [fields.get(name), inner] } : inner)
    }
    for (const name of listOf(keywords.required)) required.add(name)
  }
  return fields.size > 0 && fields.size <= MOST_FIELDS ? { fields, required } : undefined
}

function marked(input: Input, read: SchemaReader): Input {
  return holdsFile(input.schema, read) ? { ...input, goes: { ...input.goes, file: true } } : input
}

/** Whether it is a file or a list of files. */
function holdsFile(schema: unknown, read: SchemaReader): boolean {
  const resolved = (inner: unknown) => read(read(inner).target?.schema ?? inner)
  const node = resolved(schema)
  return node.file || node.single.some(([key, inner]) => key === 'items' && resolved(inner).file)
}
