import { realpath } from 'node:fs/promises'
import { isAbsolute, join } from 'node:path'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { isObject } from '../common/json.js'
import { nameTool } from '../tool/name.js'
import type { PlacedTool } from './catalog.js'
import type { Config, Source } from './config/schema.js'
import { isSwitchedOn } from './config/schema.js'
import { type CatalogFile, findCatalogFiles, readDocuments, withFileError } from './files.js'
import { type Contents, isOpenApi, OtherKindOfFile, readContents } from './tool-lists.js'

export interface FileTools {
  tools: PlacedTool[]
  /** Every file that was read, `$ref`ed ones included. */
  files: string[]
  /** The server that each one-file source's OpenAPI document names. */
  baseUrls: Map<string, string>
  warnings: string[]
}

interface WantedFile extends CatalogFile {
  real: string
  /** The config's source that names the file. */
  owner?: Source
}

/** Reads the user's own files: those at `paths`, and those of the config's `path` sources. */
export async function readLocal(paths: readonly string[], config: Config): Promise<FileTools> {
  const read: {
    file: WantedFile
    isApi?: boolean
    isBare?: boolean
    contents?: Contents
    fault?: unknown
  }[] = []
  for (const file of await findFiles(paths, config)) {
    // A file that fails may yet prove to be a fragment of an OpenAPI document further on.
    const entry: (typeof read)[number] = { file }
    try {
      const documents = await readDocuments(file.path)
      entry.isApi = documents.some(isOpenApi)
      entry.isBare = documents.length === 1 && isNameAndDescription(documents[0]!.value)
      entry.contents = await readContents(documents, file.path, { root: file.root })
    } catch (fault) {
      if (entry.isApi) throw fault
      entry.fault = fault
    }
    read.push(entry)
  }

  const fragments = read.flatMap(({ contents }) => contents?.fragments ?? [])
  const realFragments = new Set(await Promise.all(fragments.map(realPathOf)))
  const local: FileTools = { tools: [], files: fragments, baseUrls: new Map(), warnings: [] }
  for (const { file, isApi, isBare, contents, fault } of read) {
    if (realFragments.has(file.real) && !isApi) continue
    const spec =
      isBare || !contents
        ? read.find((it) => it.file.root === file.root && it.contents?.fragments.length)
        : undefined
    if (!contents) throw file.source ? withFolderAdvice(fault, spec?.file.path) : fault
    if (spec && file.source)
      throw withFolderAdvice(`${file.path} may be a tool or an API's tag`, spec.file.path)
    const { owner } = file
    const isOn = isSwitchedOn(owner ?? {})
    for (const { tool, place } of contents.tools.filter((it) => isOn(it.tool))) {
      const source = owner?.name ?? (tool.source || file.source)
      const named = nameTool(source === tool.source ? tool : { ...tool, source }, owner)
      named.imported = true
      local.tools.push({ tool: named, place })
    }
    // A folder's documents may name several servers, and one's request must not go to another's.
    if (owner && !file.source && contents.baseUrl) local.baseUrls.set(owner.name, contents.baseUrl)
    local.files.push(file.path)
    local.warnings.push(...contents.warnings)
  }
  return local
}

/** Where a `path` source's file or folder is. */
export function pathOf({ folder, path = '' }: Source): string {
  return isAbsolute(path) ? path : join(folder, path)
}

export async function findFiles(paths: readonly string[], config: Config): Promise<WantedFile[]> {
  const filesAt = async (path: string, owner?: Source) =>
    Promise.all(
      (await findCatalogFiles(path)).map(async (file) => ({
        ...file,
        owner,
        real: await realPathOf(file.path),
      })),
    )
  const owned = await Promise.all(
    config.sources
      .filter(({ path }) => path !== undefined)
      .map((source) =>
        filesAt(pathOf(source), source).catch((error: unknown) => {
          if (source.disabled) return []
          throw error
        }),
      ),
  )
  const loose = await Promise.all(paths.map((path) => filesAt(path)))
  // Read again as a loose file, a source's file would give twins of its tools without its scopes.
  const claimed = new Set(owned.flat().map(({ real }) => real))
  const configFile = config.file && (await realPathOf(config.file))
  return [...owned.flat(), ...loose.flat().filter(({ real }) => !claimed.has(real))].filter(
    ({ real, owner }) => real !== configFile && !owner?.disabled,
  )
}

/**
 * A file in a folder that holds no tools still fails, since it may be a catalog with a mistake.
 *
 * @param spec An OpenAPI document in that folder that is made of several files.
 */
function withFolderAdvice(fault: unknown, spec: string | undefined): unknown {
  if (!spec && !(fault instanceof OtherKindOfFile)) return fault
  const advice = spec
    ? `If it is a part that ${spec} does not use, give that file in place of its folder.`
    : 'Every JSON or YAML file in a catalog’s folder is read, so keep this one elsewhere.'
  return new ToolsiftError('invalid_catalog', `${messageOf(fault).replace(/\.$/, '')}. ${advice}`)
}

const realPathOf = (path: string) => withFileError(path, realpath(path))

const isNameAndDescription = (value: unknown) =>
  isObject(value) && Object.keys(value).every((key) => key === 'name' || key === 'description')
