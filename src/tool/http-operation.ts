import * as z from 'zod'

export const HTTP_METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'] as const

/** OpenAPI's ways to write a list or an object, Swagger's tabs, and JSON text. */
export const HTTP_STYLES = [
  'simple',
  'label',
  'matrix',
  'form',
  'spaceDelimited',
  'pipeDelimited',
  'tabDelimited',
  'deepObject',
  'json',
] as const
export type HttpStyle = (typeof HTTP_STYLES)[number]

/** Where one of a tool's arguments goes in its request. */
export interface HttpArgument {
  /** `field` is one property of the body; `body` is all of it. */
  in: 'path' | 'query' | 'header' | 'cookie' | 'field' | 'body'
  /** Its name in the request. */
  name: string
  /** Its name in the tool's schema. Default: `name`. */
  argument?: string
  /** Default: `simple` in a path or header, `form` elsewhere. */
  style?: HttpStyle
  /** Whether each item is written apart. Default: true for the `form` style alone. */
  explode?: boolean
  /** Whether it holds a file's content, as text or as a base64 `data:` URL. Default: false. */
  file?: boolean
}

/** The request behind a tool that was made from an OpenAPI operation. */
export interface HttpOperation {
  /** In upper case. */
  method: string
  /** With `{placeholders}`, under the source's base URL. */
  path: string
  /** Its own server, as a whole address or a path, where that is not the document's. */
  server?: string
  /** An argument that is not listed is not sent. Default: none. */
  arguments?: HttpArgument[]
  /** The media type of the body, which decides its encoding. Default: no body. */
  contentType?: string
}

export const httpOperationSchema: z.ZodType<HttpOperation, HttpOperation> = z.object({
  method: z.enum(HTTP_METHODS),
  path: z.string().regex(/^\//, 'must start with /'),
  server: z.string().optional(),
  arguments: z
    .array(
      z.object({
        in: z.enum(['path', 'query', 'header', 'cookie', 'field', 'body']),
        name: z.string(),
        argument: z.string().optional(),
        style: z.enum(HTTP_STYLES).optional(),
        explode: z.boolean().optional(),
        file: z.boolean().optional(),
      }),
    )
    .optional(),
  contentType: z.string().optional(),
})

/** A `{placeholder}` in a path. */
export const PLACEHOLDER = /\{([^{}]+)\}/g

export type BodyEncoding = 'json' | 'form' | 'multipart' | 'raw'

export function encodingOf(contentType: string): BodyEncoding {
  const type = contentType.split(';')[0]!.trim().toLowerCase()
  if (/[/+]json$/.test(type)) return 'json'
  if (type === 'application/x-www-form-urlencoded') return 'form'
  return type === 'multipart/form-data' ? 'multipart' : 'raw'
}

const TRANSPORT_HEADER =
  /^(host|forwarded|via|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|content-(type|length|encoding)|accept(-encoding)?|authorization|cookie|(proxy|x-forwarded)-.*|x-(http-)?method(-override)?|x-(original|rewrite)-url|x-real-ip)$/i

/** Whether a header routes, frames or authenticates a request, so that no argument may set it. */
export function isReservedHeader(name: string): boolean {
  return TRANSPORT_HEADER.test(name)
}
