import { ToolsiftError } from '../../common/errors.js'
import { isObject, type JsonObject } from '../../common/json.js'
import { HTTP_METHODS, PLACEHOLDER } from '../../tool/http-operation.js'
import type { Document } from '../document.js'
import { listOf, objectOf, scalarOf, textOf } from './fields.js'
import type { References } from './references.js'

export interface Operation {
  /** In upper case. */
  method: string
  path: string
  /** The operation as the spec wrote it. */
  fields: JsonObject
  /** The path's own entry, which its operations share. */
  item: JsonObject
  place: () => string
}

/** The spec, if it is of a version that can be read. */
export function specOf(document: Document): JsonObject {
  const spec = objectOf(document.value)
  const key = 'openapi' in spec ? 'openapi' : 'swagger'
  if (/^[23](\.|$)/.test(scalarOf(spec[key]))) return spec
  throw new ToolsiftError(
    'invalid_catalog',
    `${document.locate([key])}: "${key}" must be a version: OpenAPI 3.0 or 3.1, or Swagger 2.0.`,
  )
}

export function operationsOf(document: Document, references: References): Operation[] {
  const { paths } = objectOf(document.value)
  if (paths !== undefined && paths !== null && !isObject(paths)) {
    const message = `${document.locate(['paths'])}: "paths" must be an object.`
    throw new ToolsiftError('invalid_catalog', message)
  }
  return Object.entries(references.follow(paths) ?? {}).flatMap(([key, written]) => {
    const item = (!key.startsWith('x-') && references.follow(written)) || {}
    return Object.entries(item).flatMap(([verb, operation]) => {
      const method = HTTP_METHODS.find((known) => known === verb.toUpperCase())
      if (!method) return []
      const path = key.startsWith('/') ? key : `/${key}`
      const fields = references.follow(operation) ?? {}
      return [{ method, path, fields, item, place: () => document.locate(['paths', key, verb]) }]
    })
  })
}

/** The first server that the spec gives a whole address for. */
export function baseUrlOf(spec: JsonObject): string | undefined {
  const servers = listOf(spec.servers).map((server) => {
    const { url, variables } = objectOf(server)
    return textOf(url).replace(PLACEHOLDER, (placeholder, name) =>
      scalarOf(objectOf(objectOf(variables)[name]).default ?? placeholder),
    )
  })
  if (textOf(spec.host)) {
    const schemes = listOf(spec.schemes)
    const scheme = schemes.includes('http') && !schemes.includes('https') ? 'http' : 'https'
    servers.push(`${scheme}://${textOf(spec.host)}${textOf(spec.basePath)}`)
  }
  return servers.find((url) => /^https?:\/\/[^{}]+$/i.test(url) && URL.canParse(url))
}
