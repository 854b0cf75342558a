import { ToolsiftError } from '../common/errors.js'
import { checkShape } from '../common/json.js'
import { withPlainIntegers } from '../common/large-integers.js'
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
  if (!/\d{16}/.test(text)) return documents
  return documents.map(({ value, locate }) => ({ value: withPlainIntegers(value), locate }))
}

async function parse(text: string, file: string, options: ParseOptions): Promise<Document[]> {
  if (/\.toml$/i.test(file)) return parseToml(text, file)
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

/** Only Codex's list of servers comes as TOML. */
async function parseToml(text: string, file: string): Promise<Document[]> {
  const { parse, TomlError } = await import('smol-toml')
  try {
    return [{ value: parse(text, { integersAsBigInt: 'asNeeded' }), locate: () => file }]
  } catch (cause) {
    if (!(cause instanceof TomlError)) throw cause
    // The rest of its message quotes the file, which may hold secrets.
    const fault = cause.message.split('\n')[0]!.replace(/^Invalid TOML document: /, '')
    throw new ToolsiftError(
      'invalid_catalog',
      `${file}:${cause.line}:${cause.column}: not valid TOML: ${fault}.`,
    )
  }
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
