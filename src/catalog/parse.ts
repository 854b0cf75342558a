import { ToolsiftError } from '../common/errors.js'
import { checkShape } from '../common/json.js'
import { LIMITS } from '../common/limits.js'
import type { Document } from './document.js'
import { parseJson, refuseRepeatedKeys } from './parse-json.js'
import type { ParseOptions } from './parse-yaml.js'

const STARTS_AS_JSON = /^\s*(?:[[{]|\/[/*])/
const YAML_NAME = /\.ya?ml$/i
/** Aliases may make a YAML file this many times as large, past a fixed allowance. */
const ALIAS_GROWTH = 20
const ALIAS_ALLOWANCE = 5_000_000

/** Reads JSON, JSON with comments, JSON Lines or YAML, whichever the content is. */
export async function parseDocuments(
  bytes: Uint8Array,
  file: string,
  options: ParseOptions = {},
): Promise<Document[]> {
  const text = decode(bytes, file)
  const documents = await parse(text, file, options)
  if (documents.length === 0 && options.mayBeEmpty) return []
  if (documents.length === 0) throw new ToolsiftError('invalid_catalog', `${file} is empty.`)
  const mostCharacters = Math.min(
    LIMITS.catalogFileBytes,
    ALIAS_ALLOWANCE + ALIAS_GROWTH * text.length,
  )
  // Shared between the documents, so that many small ones cannot add up to a huge one.
  checkShape(
    documents.length > 1 ? documents.map(({ value }) => value) : documents[0]!.value,
    file,
    'invalid_catalog',
    mostCharacters,
  )
  return documents
}

async function parse(text: string, file: string, options: ParseOptions): Promise<Document[]> {
  if (STARTS_AS_JSON.test(text)) {
    try {
      const documents = parseJson(text, file)
      if (options.isConfig) refuseRepeatedKeys(text, file)
      return documents
    } catch (error) {
      // YAML's flow style opens with a bracket too.
      if (!YAML_NAME.test(file)) throw error
    }
  }
  const { parseYaml } = await import('./parse-yaml.js')
  return parseYaml(text, file, options)
}

function decode(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch (cause) {
    throw new ToolsiftError(
      'invalid_catalog',
      `${file} is not UTF-8 text. Save it as UTF-8; in Windows PowerShell, with "Out-File -Encoding utf8".`,
      { cause },
    )
  }
}
