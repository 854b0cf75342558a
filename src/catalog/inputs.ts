import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { inParallel } from '../common/async.js'
import { ToolsiftError } from '../common/errors.js'
import { checkShape } from '../common/json.js'
import { nameTool } from '../tool/name.js'
import type { ToolInput } from '../tool/tool.js'
import type { CatalogOptions } from './catalog.js'
import { type Catalog, isUrl, type PlacedTool, uniqueTools } from './catalog.js'
import type { Config, Source } from './config/schema.js'
import { isLive } from './config/schema.js'
import type { Examples } from './examples.js'
import { examplesFileOf, readExamples } from './examples.js'
import type { Listing } from './listings.js'
import { pulledFileOf, readPulled } from './listings.js'
import { findFiles, pathOf, readLocal } from './local.js'
import { readTool } from './read-tool.js'

/** The config, and the tools in the user's own files and code, before overlays. */
export interface OwnTools extends Pick<Catalog, 'tools' | 'placeOf' | 'warnings' | 'configured'> {
  config: Config
  /** By source: the server that its OpenAPI document names. */
  baseUrls: Map<string, string>
  /** Every catalog file that was read, `$ref`ed ones included. */
  files: string[]
}

/** All that a catalog takes from the disk and from code. No live source has been asked. */
export interface CatalogInputs extends OwnTools {
  /** By source: the tools that `toolsift pull` saved. */
  pulled: Map<string, Listing | undefined>
  examples: Examples
}

/** Reads, checks and names the user's own tools. Any fault in them throws. */
export async function readOwnTools(options: CatalogOptions): Promise<OwnTools> {
  const { paths, config } = await planCatalog(options)
  const { tools, warnings, ...found } = await readLocal(paths, config)
  return {
    ...found,
    ...uniqueTools([...toolsFromCode(options.tools ?? []), ...tools]),
    config,
    warnings: [...config.warnings, ...warnings],
    configured: options.config !== undefined,
  }
}

export async function readInputs(options: CatalogOptions): Promise<CatalogInputs> {
  const own = await readOwnTools(options)
  const pulled = await inParallel(
    own.config.sources.filter(isLive),
    async (source) => [source.name, await readPulled(source, own.config)] as const,
  )
  return { ...own, pulled: new Map(pulled), examples: await readExamples(own.config) }
}

function toolsFromCode(tools: readonly ToolInput[]): PlacedTool[] {
  return tools.flatMap((input, i) => {
    const place = () => `tools[${i}]`
    const tool = readTool(input, place)
    checkShape(tool, place(), 'invalid_catalog')
    return tool ? [{ tool: nameTool(tool), place }] : []
  })
}

/** What the options ask for: local paths, and a config in which each URL is one more source. */
export async function planCatalog(
  options: CatalogOptions,
): Promise<{ paths: string[]; config: Config }> {
  const entries = [...new Set([options.catalog ?? []].flat())]
  const config: Config =
    options.config === undefined && options.sources === undefined
      ? { sources: [], overlays: [], profiles: new Map(), warnings: [] }
      : await (await import('./config/read.js')).readConfig(options)
  config.sources.push(...entries.filter(isUrl).map(sourceAt))
  return { paths: entries.filter((entry) => !isUrl(entry)), config }
}

function sourceAt(url: string): Source {
  if (!URL.canParse(url)) {
    throw new ToolsiftError(
      'invalid_catalog',
      'A catalog starts as a URL does, but is not a valid one.',
    )
  }
  // The name is shown and stored, and a query may hold a key.
  const { origin, pathname } = new URL(url)
  return { name: origin + pathname, url, folder: '.', unnamed: true }
}

/** The absolute path of every local file that a load reads: config, catalog, `$ref`ed, pulled and examples. */
export async function filesOfCatalog(options: CatalogOptions): Promise<string[]> {
  const { paths, config } = await planCatalog(options)
  const { files } = await readLocal(paths, config)
  const pulled = config.sources.filter(isLive).map((source) => pulledFileOf(source, config))
  const optional = [...pulled, examplesFileOf(config)].filter((file) => file && existsSync(file))
  return absolute([config.file, ...files, ...optional])
}

/** The files and folders whose changes call for a new load. If a file is broken, it gives the ones that it can find. */
export async function watchedPaths(options: CatalogOptions): Promise<string[]> {
  const plan = await planCatalog(options).catch(() => undefined)
  const sources = plan?.config.sources.filter(({ path, disabled }) => path && !disabled) ?? []
  return absolute([
    typeof options.config === 'string' ? options.config : undefined,
    ...[options.catalog ?? []].flat().filter((entry) => !isUrl(entry)),
    ...sources.map(pathOf),
    plan && examplesFileOf(plan.config),
    ...(plan?.config.switchFiles ?? []),
    ...(await filesOfCatalog(options)
      .catch(async () =>
        plan ? (await findFiles(plan.paths, plan.config)).map(({ path }) => path) : [],
      )
      .catch(() => [])),
  ])
}

function absolute(paths: readonly (string | undefined)[]): string[] {
  return [...new Set(paths.flatMap((path) => (path ? [resolve(path)] : [])))].sort()
}
