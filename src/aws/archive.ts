import { mkdir, mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { unzipSync, type Zippable, zipSync } from 'fflate'
import * as z from 'zod'
import { loadCatalog } from '../build/open-catalog.js'
import { isUrl } from '../catalog/catalog.js'
import { filesOfCatalog, planCatalog } from '../catalog/inputs.js'
import { pathOf } from '../catalog/local.js'
import { type Bytes, decodeJson, encodeJson } from '../common/bytes.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import { validate } from '../common/validate.js'

/** The paths that make up a catalog. */
export interface CatalogPaths {
  catalog?: string | readonly string[]
  config?: string
}

/** Says which of the archive's files are the catalog and the config. It is hidden, so it is never read as a catalog. */
const INDEX = '.toolsift-archive.json'
const indexSchema = z.strictObject({ catalog: z.array(z.string()), config: z.string().optional() })
/** One date for every entry, so that the same files give the same bytes. */
const ENTRY_DATE = new Date(2000, 0, 1)

/** Zips the files that a catalog and its config read, and no others. */
export async function packCatalog({ catalog = [], config }: CatalogPaths): Promise<Bytes> {
  const paths = [catalog].flat()
  const found = await filesOfCatalog({ catalog, config })
  const files = [...new Set(found.map((path) => resolve(path)))].sort()
  const root = commonFolder([...paths.filter((path) => !isUrl(path)), ...files])
  const nameOf = (path: string) => (isUrl(path) ? path : relative(root, path).replaceAll(sep, '/'))

  const entries: Zippable = {
    [INDEX]: encodeJson({ catalog: paths.map(nameOf), config: config && nameOf(config) }),
  }
  const admit = withinLimits()
  for (const file of files) {
    admit((await stat(file)).size)
    entries[nameOf(file)] = await readFile(file)
  }
  return zipSync(entries, { mtime: ENTRY_DATE }) as Bytes
}

/** Unpacks an archive into an empty folder. The catalog that it returns reads nothing outside it. */
export async function unpackCatalog(archive: Bytes, folder: string): Promise<CatalogPaths> {
  function inside(name: string): string {
    if (contains(folder, resolve(folder, name))) return resolve(folder, name)
    throw refusal(`refers to ${JSON.stringify(name)}, outside itself. Use a relative path.`)
  }

  const { index, files } = unzip(archive)
  for (const [name, content] of Object.entries(files)) {
    if (name.endsWith('/')) continue
    await mkdir(dirname(inside(name)), { recursive: true })
    await writeFile(inside(name), content)
  }
  const paths = {
    catalog: index.catalog.map((name) => (isUrl(name) ? name : inside(name))),
    config: index.config && inside(index.config),
  }
  for (const source of (await planCatalog(paths)).config.sources) {
    if (source.path !== undefined && !source.disabled) inside(pathOf(source))
  }
  return paths
}

/** Runs `work` in a new folder, and removes the folder afterwards. */
export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'toolsift-'))
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }))
}

function unzip(archive: Bytes) {
  const admit = withinLimits()
  try {
    // An entry is inflated into a buffer of its declared size, so a false size gains nothing.
    const { [INDEX]: index, ...files } = unzipSync(archive, {
      filter: ({ size, originalSize }) => admit(Math.max(size, originalSize)),
    })
    if (!index) throw new Error(`it has no ${INDEX}`)
    return { index: validate(indexSchema, decodeJson(index), 'invalid_catalog', INDEX), files }
  } catch (cause) {
    if (cause instanceof ToolsiftError) throw cause
    throw refusal(`cannot be read: ${messageOf(cause)}. Upload it with \`toolsift push\`.`)
  }
}

function withinLimits(): (bytes: number) => true {
  let total = 0
  let files = 0
  return (bytes) => {
    total += bytes
    if (total > LIMITS.archiveBytes)
      throw refusal(`holds more than the limit of ${LIMITS.archiveBytes / 2 ** 20} MB.`)
    if (++files > LIMITS.archiveFiles)
      throw refusal(`holds more than the limit of ${LIMITS.archiveFiles} files.`)
    return true
  }
}

const refusal = (fault: string) =>
  new ToolsiftError('invalid_catalog', `The catalog archive ${fault}`)

function contains(folder: string, path: string): boolean {
  const way = relative(folder, path)
  return !isAbsolute(way) && way.split(sep)[0] !== '..'
}

/** The deepest folder above all the paths, so that relative paths between them still hold. */
function commonFolder(paths: string[]): string {
  let folder = resolve(paths[0] ?? '.', '..')
  const holdsAll = () => paths.every((path) => contains(folder, resolve(path, '..')))
  while (!holdsAll() && folder !== dirname(folder)) folder = dirname(folder)
  return folder
}

/** Packs a catalog, and fails now on what it can tell that the builder would refuse. */
export async function packCheckedCatalog({ catalog, config }: CatalogPaths): Promise<Bytes> {
  if (!config && !catalog?.length) {
    throw new ToolsiftError(
      'invalid_catalog',
      'There is nothing to upload: give a catalog or a config.',
    )
  }
  const archive = await packCatalog({ catalog, config })
  await inScratchFolder((folder) => unpackCatalog(archive, folder))
  // Live sources are the builder's to call, with its own variables and network.
  const { sources } = (await planCatalog({ catalog, config })).config
  if (sources.every(({ path }) => path !== undefined)) await loadCatalog({ catalog, config })
  return archive
}
