import type { JsonObject } from '../../common/json.js'
import { isReservedHeader } from '../../tool/http-operation.js'
import { objectOf, textOf } from './fields.js'
import type { References } from './references.js'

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
      .map((scheme) => `${textOf(scheme.in)} ${textOf(scheme.name)}`.toLowerCase()),
  )
  return (place, name, description) => {
    if (declared.has(`${place} ${name}`.toLowerCase())) return true
    if (place === 'header') return isReservedHeader(name) || CREDENTIAL_NAME.test(name)
    return place !== 'path' && CREDENTIAL_NAME.test(name) && CREDENTIAL_TEXT.test(description)
  }
}
