import { existsSync } from 'node:fs'
import { readdir, readFile, realpath, stat } from 'node:fs/promises'
import { dirname, join, parse } from 'node:path'
import { hasCode, messageOf, ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { Document } from './document.js'
import type { ParseOptions } from './parse-yaml.js'

export interface CatalogFile {
  path: string
  /** The stem of a file that was met in a folder. */
  source?: string
  /** The folder that its `$ref`s may read. */
  root: string
}

export const CATALOG_NAME = /\.(jsonc?|jsonl|ndjson|ya?ml)$/i

/** Whether a folder's entry is passed over unread: hidden, an editor's scratch file, packages, or toolsift's own. */
export function isIgnored(name: string): boolean {
  return (
    /^[.~#]/.test(name) || ['node_modules', '__MACOSX', PULLED_FOLDER, EXAMPLES_FILE].includes(name)
  )
}

/** The file at `path`, or the catalog files in that folder and the folders inside it. */
export async function findCatalogFiles(path: string): Promise<CatalogFile[]> {
  if (!(await withFileError(path, stat(path))).isDirectory()) return [{ path, root: dirname(path) }]
  const files = await filesIn(path, new Set())
  if (files.length > 0)
    return files.map((file) => ({ path: file, source: parse(file).name.normalize(), root: path }))
  throw new ToolsiftError(
    'invalid_catalog',
    `The folder ${path} holds no .json, .jsonc, .jsonl or .yaml file.`,
  )
}

export async function readDocuments(path: string, options?: ParseOptions): Promise<Document[]> {
  if ((await withFileError(path, stat(path))).size > LIMITS.catalogFileBytes) {
    throw new ToolsiftError(
      'invalid_catalog',
      `${path} is larger than the limit of ${LIMITS.catalogFileBytes / 2 ** 20} MB.`,
    )
  }
  const { parseDocuments } = await import('./parse.js')
  return parseDocuments(await withFileError(path, readFile(path)), path, options)
}

async function filesIn(folder: string, visited: Set<string>): Promise<string[]> {
  // A link can lead back to a folder above it.
  const real = await withFileError(folder, realpath(folder))
  if (visited.has(real)) return []
  visited.add(real)

  const files: string[] = []
  for (const name of (await withFileError(folder, readdir(folder)))
    .filter((it) => !isIgnored(it))
    .sort()) {
    const path = join(folder, name)
    // A broken link matters only if it is named as a catalog, and then reading it says so.
    const entry = await stat(path).catch(() => undefined)
    if (entry?.isDirectory()) files.push(...(await filesIn(path, visited)))
    else if (CATALOG_NAME.test(name)) files.push(path)
  }
  return files
}

export function withFileError<T>(path: string, reading: Promise<T>): Promise<T> {
  return reading.catch((cause: unknown) => {
    const fault = hasCode(cause, 'ENOENT')
      ? 'does not exist'
      : `cannot be read: ${messageOf(cause)}`
    throw new ToolsiftError('invalid_catalog', `${path} ${fault}.`, { cause })
  })
}

/** What the command line looks for in the working folder. */
export const CONFIG_NAMES = ['toolsift.yaml', 'toolsift.yml'] as const

/** Where `toolsift pull` saves live sources' tools, beside the config. */
export const PULLED_FOLDER = 'toolsift.pulled'

/** Where `toolsift enrich` saves example requests, beside the config. */
export const EXAMPLES_FILE = 'toolsift.examples.yaml'

/** The config in the working folder. */
export function findConfig(): string | undefined {
  return CONFIG_NAMES.find((name) => existsSync(name))
}
