import { EventEmitter, once } from 'node:events'
import { resolve } from 'node:path'
import type { CatalogOptions } from '../catalog/catalog.js'
import type { Source } from '../catalog/config/schema.js'
import { isLive } from '../catalog/config/schema.js'
import type { CatalogInputs } from '../catalog/inputs.js'
import { readInputs } from '../catalog/inputs.js'
import type { MergedCatalog } from '../catalog/merge.js'
import { merge } from '../catalog/merge.js'
import { coalesce } from '../common/async.js'
import type { Bytes } from '../common/bytes.js'
import { endsWithin } from '../common/deadline.js'
import type { Degraded } from '../common/errors.js'
import { messageOf, ToolsiftError } from '../common/errors.js'
import type { Progress } from '../common/reporting.js'
import { count } from '../common/reporting.js'
import type { LocalCatalog } from '../engine.js'
import type { BuildReport } from '../schema/replies.js'
import type { CatalogNotice } from '../search/service.js'
import type { Served } from '../search/view.js'
import type { Snapshot } from '../snapshot/open.js'
import { changesBetween } from '../snapshot/report.js'
import type { CallTarget } from '../sources/resolve.js'
import { canRun } from '../sources/resolve.js'
import type { Sources, SourcesOptions } from '../sources/sources.js'
import { createSources } from '../sources/sources.js'
import type { NamedTool } from '../tool/tool.js'
import type { Resources } from './resources.js'
import type { Fingerprint, SnapshotCache } from './snapshot-cache.js'
import { fingerprintFiles, isStillTrue, openSnapshotCache } from './snapshot-cache.js'

export interface OpenCatalogOptions extends CatalogOptions {
  /** Reads the catalog again when its files change. Keeps the process alive until `close`. Default: false. */
  watch?: boolean
  /** Hears of each error that no caller is told of, such as a faulty edit. Default: `console.error`. */
  onError?: (error: unknown) => void
}

/** What the command line adds. */
export interface ServerCatalogOptions extends OpenCatalogOptions, SourcesOptions {
  /**
   * Opens before any source has answered, and indexes each answer as it comes. Only tools that can
   * run are indexed, and nothing is served under a config once it has been edited.
   */
  gateway?: boolean
  /** Hears of each warning that the build before did not have. */
  onWarning?(text: string): void
  /** Hears that an edit to the watched files has been taken. */
  onReload?(report: BuildReport | undefined): void
}

export interface OpenCatalog extends LocalCatalog {
  /** The config and files in force. Kept only with live sources, or for a gateway. */
  inputs(): CatalogInputs | undefined
  report(): BuildReport | undefined
  /** Reads the files and asks every source again. If that throws, the last good catalog stays. */
  reload(): Promise<BuildReport>
  close(): Promise<void>
}

/** A snapshot, and what is kept of the catalog that it was built from. */
interface Index extends Pick<Served, 'snapshot' | 'runnable'> {
  report: BuildReport
  awaited: number
}

/** How long after a start or an edit a gateway's requests wait for sources whose tools are unknown. */
const PATIENCE_MS = 5000

/** Reads a catalog once: its files, and every live source. */
export async function loadCatalog(
  options: CatalogOptions,
  remembered?: Bytes,
): Promise<MergedCatalog> {
  const inputs = await readInputs(options)
  const sources = createSources(options)
  await sources.refresh(inputs.config, { signal: options.signal })
  return merge(inputs, sources.answers(inputs.config), remembered, options)
}

/**
 * Indexes a catalog and keeps it current. Each change, be it an edit or a source's answer, goes the
 * same way: `remerge` makes the catalog at once, and `build` indexes the newest one.
 */
export async function openCatalog(
  options: ServerCatalogOptions,
  resources: Resources,
): Promise<OpenCatalog> {
  const { gateway, signal, onError = console.error } = options
  const openCache = () => openSnapshotCache(ownerOf(options), resources)
  const sources = createSources(options)
  const builds = new EventEmitter().setMaxListeners(0)
  let inputs: CatalogInputs | undefined
  let remembered: Bytes | undefined
  let unbuilt: { catalog: MergedCatalog; files?: Fingerprint; cache?: SnapshotCache } | undefined
  let index: Index | undefined
  let warned = new Set<string>()
  let changedAt = 0
  let patientUntil = 0
  let asksAll = true
  let hasBadEdit = false
  let hasFailedBuild = false

  /** Throws, and changes nothing, if the inputs are faulty. */
  function remerge(next: CatalogInputs): MergedCatalog {
    const catalog = merge(next, sources.answers(next.config), remembered, options)
    const served = index?.snapshot.toolCount
    if (!gateway && served && catalog.tools.length === 0) {
      throw new ToolsiftError(
        'build_refused',
        `The catalog is now empty, and would replace ${served} tools.`,
      )
    }
    remembered = catalog.remembered
    inputs = gateway || remembered ? next : undefined
    return catalog
  }

  function serve(snapshot: Snapshot, embedded: number, catalog?: MergedCatalog): void {
    const { sources: health = [], warnings = [], awaited = 0 } = catalog ?? {}
    const changes = changesBetween(index?.snapshot, snapshot)
    const durationMs = Date.now() - changedAt
    const report = {
      snapshot: snapshot.id,
      tools: snapshot.toolCount,
      embedded,
      sources: health,
      warnings,
      ...changes,
      durationMs,
    }
    index = { snapshot, report, awaited, runnable: catalog && runnableUnder(catalog, sources) }
    for (const warning of warnings) if (!warned.has(warning)) options.onWarning?.(warning)
    warned = new Set(warnings)
  }

  const build = coalesce(async () => {
    const job = unbuilt
    if (!job) return
    try {
      const catalog = gateway ? withoutUnrunnable(job.catalog) : job.catalog
      const cache = job.cache ?? (await openCache())
      const { snapshot, embedded } = await cache.build(catalog, job.files)
      hasFailedBuild = false
      if (unbuilt === job) unbuilt = undefined
      if (gateway && catalog.config !== inputs?.config) return
      serve(snapshot, embedded, { ...catalog, warnings: [...catalog.warnings, ...cache.warnings] })
    } catch (error) {
      hasFailedBuild = true
      throw error
    } finally {
      builds.emit('end')
    }
  })

  async function takeAnswer(source: Source): Promise<void> {
    if (!inputs) return
    try {
      unbuilt = { catalog: remerge(inputs) }
    } catch (error) {
      // One source's answer must not keep the others' from being merged.
      sources.reject(source, messageOf(error))
      unbuilt = { catalog: remerge(inputs) }
    }
    changedAt = Date.now()
    await build()
  }

  function askStaleSources(): void {
    if (inputs) sources.refresh(inputs.config, { onAnswer: (it) => takeAnswer(it).catch(onError) })
  }

  /** Returns whether anything changed. */
  async function read(): Promise<boolean> {
    const [all, before, startedAt] = [asksAll, index?.snapshot.id, Date.now()]
    asksAll = false
    const files = await fingerprintFiles(options)
    // Only a catalog of files alone is sure to be built next, while the cache's pointer still holds.
    const cache = files && (await openCache())
    const cached = cache?.warnings.length === 0 && (await cache.find(files!))
    if (cached && cached.toolCount > 0) {
      changedAt = startedAt
      serve(cached, 0)
      return cached.id !== before
    }

    const next = await readInputs(options)
    if (!all && inputs && meaningOf(inputs) === meaningOf(next)) return false
    // Nothing tells one program's sources from each other, so one must not stand in for another.
    if (!files && !isShapedInCode(options)) remembered ??= await (await openCache()).listings()
    sources.forgetFailures()
    if (!gateway) await sources.refresh(next.config, { all, signal })
    // A cached snapshot would hide a warning from the next start.
    const isCacheable =
      files && next.warnings.length === 0 && (await isStillTrue(files, next.files, options))
    unbuilt = { catalog: remerge(next), files: isCacheable ? files : undefined, cache }
    sources.keepOnly(next.config)
    changedAt = startedAt
    if (!gateway) return build().then(() => index!.snapshot.id !== before)
    index = undefined
    patientUntil = Date.now() + PATIENCE_MS
    build().catch(onError)
    askStaleSources()
    return true
  }

  const load = coalesce(async () => {
    const hadBadEdit = hasBadEdit
    try {
      const changed = await read()
      hasBadEdit = false
      return changed || hadBadEdit
    } catch (error) {
      hasBadEdit = true
      throw error
    }
  })

  await load()
  const takeEdit = () =>
    load().then(
      (changed) => void (changed && options.onReload?.(index?.report)),
      (cause: unknown) =>
        onError(
          new Error(`${messageOf(cause)}\nThe last good catalog is still being served.`, { cause }),
        ),
    )
  const stopWatching = options.watch
    ? (await import('./watch.js')).watchCatalog(options, takeEdit, onError)
    : undefined

  const notice = () => noticeOf(index, inputs, hasFailedBuild, resources.progress())
  return {
    notice,
    inputs: () => inputs,
    report: () => index?.report,
    async served({ partial } = {}) {
      // The cause may have passed, as when the model could not be downloaded.
      if (gateway && hasFailedBuild) build().catch(onError)
      while (!index || (index.awaited > 0 && !partial)) {
        const left = patientUntil - Date.now()
        if (left <= 0 || !(await endsWithin(left, once(builds, 'end'))) || hasFailedBuild) break
      }
      if (!index) throw new ToolsiftError('no_snapshot', notice()!.text)
      askStaleSources()
      const degraded: Degraded[] = []
      if (index.awaited > 0) degraded.push('catalog_incomplete')
      if (hasBadEdit || hasFailedBuild) degraded.push('catalog_invalid')
      return { snapshot: index.snapshot, runnable: index.runnable, degraded }
    },
    async reload() {
      asksAll = true
      await load()
      return index!.report
    },
    async close() {
      await Promise.all([sources.close(), stopWatching?.()])
    },
  }
}

/** Equal for two readings that differ only in layout or comments. */
function meaningOf({ config, tools, baseUrls, pulled }: CatalogInputs): string {
  return JSON.stringify([
    config.sources,
    config.overlays,
    [...config.profiles],
    tools,
    [...baseUrls],
    [...pulled],
  ])
}

function targetsUnder({ config, baseUrls }: MergedCatalog): (tool: NamedTool) => CallTarget {
  const byName = new Map(config.sources.map((source) => [source.name, source]))
  return (tool) => ({
    tool,
    source: byName.get(tool.source!)!,
    documentUrl: baseUrls.get(tool.source!),
  })
}

function runnableUnder(catalog: MergedCatalog, sources: Sources): Index['runnable'] {
  const targetOf = targetsUnder(catalog)
  return (tool) => ({
    ...tool,
    run: (args, context) => sources.call(targetOf(tool), args, context),
  })
}

function withoutUnrunnable(catalog: MergedCatalog): MergedCatalog {
  const targetOf = targetsUnder(catalog)
  const warnings = new Set(catalog.warnings)
  const tools = catalog.tools.filter((tool) => {
    if (canRun(targetOf(tool))) return true
    warnings.add(`Left out tools of "${tool.source}" that have no MCP server or baseUrl.`)
    return false
  })
  return { ...catalog, tools, warnings: [...warnings] }
}

/** Tells a model why tools may be missing. It gives numbers alone, since a source may be hidden. */
function noticeOf(
  index: Index | undefined,
  inputs: CatalogInputs | undefined,
  hasFailed: boolean,
  progress: Progress | undefined,
): CatalogNotice | undefined {
  if (hasFailed && !index) return { text: 'toolsift could not index. Its log has the cause.' }
  if (!index || index.awaited > 0) {
    const live = inputs?.config.sources.filter(isLive).length ?? 0
    const servers = `${live - (index?.awaited ?? live)} of ${count(live, 'server')}`
    const work = progress
      ? ` ${progress.task} is at ${Math.floor((100 * progress.done) / progress.total)}%.`
      : ''
    const text = `toolsift is still indexing: ${servers} done.${work} If a tool is missing, try again in a few seconds.`
    return { text, isTemporary: true }
  }
  const unread = index.report.sources.filter(({ tools }) => tools === 0).length
  if (unread === 0) return undefined
  const text = `The tools of ${count(unread, 'server')} could not be read, so the one that you need may be missing. toolsift’s log has the cause.`
  return { text }
}

/** What is given in code has no path, so it belongs to the program that defines it. */
function ownerOf(options: ServerCatalogOptions): string {
  const { catalog = [], config, tools, gateway } = options
  if (gateway && typeof config === 'string') return `gateway:${resolve(config)}`
  const paths = [catalog, typeof config === 'string' ? config : []]
    .flat()
    .map((path) => resolve(path))
  const inCode = tools || isShapedInCode(options)
  return JSON.stringify([paths.sort(), inCode && process.argv[1]])
}

function isShapedInCode({ config, sources, variables }: CatalogOptions): boolean {
  return sources !== undefined || variables !== undefined || typeof config === 'object'
}
