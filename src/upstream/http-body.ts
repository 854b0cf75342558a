import { isObject } from '../common/json.js'
import { encodingOf, type HttpArgument, type HttpOperation } from '../tool/http-operation.js'
import { asText, type Given, itemsIn, joinPairs, pairsOf, refuse } from './http-styles.js'

const DATA_URL = /^data:([^,]{0,200});base64,/

/** The body of a request, from the argument that is all of it or from those that are its fields. */
export function bodyOf(
  { contentType, arguments: places = [] }: HttpOperation,
  whole: Given | undefined,
  fields: Given[],
): { body?: BodyInit; contentType?: string } {
  if (!contentType || !(whole || places.some((place) => place.in === 'field'))) return {}
  const encoding = encodingOf(contentType)
  if (encoding === 'json') {
    const entries = fields.map(({ place, value }) => [place.name, value])
    return { body: JSON.stringify(whole ? whole.value : Object.fromEntries(entries)), contentType }
  }
  if (encoding === 'raw') {
    if (!whole || whole.value === null) return {}
    const { place, value } = whole
    return { body: place.file ? fileOf(place, value) : asText(value), contentType }
  }
  const parts = (whole ? fieldsIn(whole) : fields).filter(({ value }) => value !== null)
  if (encoding === 'multipart') return { body: multipartOf(parts) }
  return {
    body: joinPairs(parts.flatMap(({ place, value }) => pairsOf(place, value))),
    contentType,
  }
}

function fieldsIn({ place, value: body }: Given): Given[] {
  if (!isObject(body)) throw refuse(place, 'must be an object of form fields')
  return Object.entries(body).map(([name, value]) => ({ place: { in: 'field', name }, value }))
}

function multipartOf(parts: Given[]): FormData {
  const form = new FormData()
  for (const { place, value } of parts) {
    if (place.file) {
      for (const item of itemsIn(value)) form.append(place.name, fileOf(place, item), place.name)
      continue
    }
    for (const [name, text] of pairsOf(place, value)) {
      form.append(decodeURIComponent(name), decodeURIComponent(text))
    }
  }
  return form
}

function fileOf(place: HttpArgument, value: unknown): Blob {
  const text = asText(value)
  const [head, type] = DATA_URL.exec(text) ?? []
  if (!head) return new Blob([text], { type: 'text/plain' })
  try {
    const bytes = Uint8Array.from(atob(text.slice(head.length)), (byte) => byte.charCodeAt(0))
    return new Blob([bytes], { type })
  } catch {
    throw refuse(place, 'is not a valid base64 data: URL')
  }
}
