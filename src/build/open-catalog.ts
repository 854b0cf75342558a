import { EventEmitter, once } from 'node:events'
import type { CatalogOptions } from '../catalog/catalog.js'
import { applyOverlays } from '../catalog/config/overlays.js'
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
import {
  cacheNameOf,
  claimCacheName,
  fingerprintFiles,
  isStillTrue,
  openSnapshotCache,
} from './snapshot-cache.js'

export interface OpenCatalogOptions extends CatalogOptions {
  /** Reads the catalog again when its files change. Keeps the process alive until `close`. Default: false. */
  watch?: boolean
  /** Hears of each error that no caller is told of, such as a faulty edit. Default: `console.error`. */
  onError?: (error: unknown) => void
}

/** What the command line adds. */
export interface ServerCatalogOptions
  extends OpenCatalogOptions,
    Omit<SourcesOptions, 'onToolsChanged'> {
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

interface BuildJob {
  catalog: MergedCatalog
  startedAt: number
  /** For a catalog of files alone: the cache that was just searched, and the key to keep it under. */
  cache?: SnapshotCache
  files?: Fingerprint
}

/** After a failed build, the first request this much later tries again. */
const RETRY_MS = 5000
/** How long after a start or an edit a gateway's requests wait for sources whose tools are unknown. */
const PATIENCE_MS = 5000

/** Reads a catalog once: its files, and every live source. */
export async function loadCatalog(
  options: CatalogOptions,
  savedListings?: Bytes,
): Promise<MergedCatalog> {
  const inputs = await readInputs(options)
  const sources = createSources(options)
  await sources.refresh(inputs.config, { signal: options.signal })
  return merge(inputs, sources.answers(inputs.config), savedListings, options)
}

/**
 * Indexes a catalog and keeps it current. An edit and a source's answer go the same way: `adopt`
 * merges a new catalog at once, and `build` indexes the newest one.
 */
export async function openCatalog(
  options: ServerCatalogOptions,
  resources: Resources,
): Promise<OpenCatalog> {
  const { gateway, signal, onError = console.error } = options
  const openCache = () => openSnapshotCache(cacheNameOf(options), resources)
  const sources = createSources({
    ...options,
    onToolsChanged: () => inputs && askInBackground(inputs),
  })
  const claim = claimCacheName(options, resources.store)
  const builds = new EventEmitter().setMaxListeners(0)
  /** The inputs in force, and newer ones that do not merge with the answers so far. */
  let inputs: CatalogInputs | undefined
  let refused: CatalogInputs | undefined
  let savedListings: Bytes | undefined
  let unbuilt: BuildJob | undefined
  let index: Index | undefined
  let hasBadEdit = false
  let retryAt: number | undefined
  let patientUntil = Date.now() + PATIENCE_MS
  let mustAskAll = false
  let isClosed = false

  /** Puts inputs in force, and leaves their catalog for `build`. If they are faulty, it only throws. */
  function adopt(
    next: CatalogInputs,
    job: Omit<BuildJob, 'catalog'> = { startedAt: Date.now() },
  ): void {
    const catalog = merge(next, sources.answers(next.config), savedListings, options)
    const served = index?.snapshot.toolCount
    if (!gateway && served && catalog.tools.length === 0) {
      throw new ToolsiftError(
        'build_refused',
        `The catalog is now empty, and would replace ${served} tools.`,
      )
    }
    if (next !== inputs) {
      sources.keepOnly(next.config)
      refused = undefined
      hasBadEdit = false
      // A gateway runs tools, so it must not go on under rules that have been edited.
      if (gateway) [index, patientUntil] = [undefined, Date.now() + PATIENCE_MS]
    }
    savedListings = catalog.savedListings
    inputs = gateway || savedListings ? next : undefined
    unbuilt = { ...job, catalog: gateway ? withoutUnrunnable(catalog) : catalog }
  }

  function serve(
    snapshot: Snapshot,
    embedded: number,
    startedAt: number,
    catalog?: MergedCatalog,
  ): void {
    const { sources: health = [], warnings = [], awaited = 0 } = catalog ?? {}
    const report = {
      snapshot: snapshot.id,
      tools: snapshot.toolCount,
      embedded,
      sources: health,
      warnings,
      ...changesBetween(index?.snapshot, snapshot),
      durationMs: Date.now() - startedAt,
    }
    const known = new Set(index?.report.warnings)
    for (const warning of warnings) if (!known.has(warning)) options.onWarning?.(warning)
    index = { snapshot, report, awaited, runnable: catalog && runnableUnder(catalog, sources) }
    retryAt = undefined
  }

  const build = coalesce(async () => {
    const job = unbuilt
    if (!job) return
    const { catalog, files, startedAt } = job
    try {
      const cache = job.cache ?? (await openCache())
      const kept = claim.isOwn() ? catalog : { ...catalog, savedListings: undefined }
      const { snapshot, embedded } = await cache.build(kept, files)
      if (unbuilt === job) unbuilt = undefined
      if (gateway && catalog.config !== inputs?.config) return
      serve(snapshot, embedded, startedAt, {
        ...catalog,
        warnings: [...catalog.warnings, ...cache.warnings],
      })
    } catch (error) {
      retryAt = Date.now() + RETRY_MS
      throw error
    } finally {
      builds.emit('end')
    }
  })

  async function takeAnswer(source: Source): Promise<void> {
    // A refused edit may have an overlay for a tool that this answer brings.
    const mends = refused && succeeds(() => adopt(refused!))
    if (!inputs) return
    try {
      if (!mends) adopt(inputs)
    } catch (error) {
      // One source's answer must not keep the others' from being merged.
      sources.reject(source, messageOf(error))
      adopt(inputs)
    }
    await build()
  }

  function askInBackground({ config }: CatalogInputs, all = false): void {
    sources.refresh(config, { all, onAnswer: (it) => takeAnswer(it).catch(onError) }).catch(onError)
  }

  async function takeInputs(next: CatalogInputs, job?: Omit<BuildJob, 'catalog'>): Promise<void> {
    if (!job?.cache && claim.isOwn()) savedListings ??= await (await openCache()).listings()
    sources.forgetFailures()
    if (!gateway) await sources.refresh(next.config, { all: true, signal })
    try {
      adopt(next, job)
    } catch (error) {
      refused = next
      // A gateway has checked the edit against old listings, which may lack a new tool.
      if (gateway) askInBackground(next, true)
      throw error
    }
    if (!gateway) return build()
    build().catch(onError)
    askInBackground(next)
  }

  /** Reads the files, and returns whether anything changed. */
  async function read(): Promise<boolean> {
    const [isForced, before, startedAt] = [
      mustAskAll || retryAt !== undefined,
      index?.snapshot.id,
      Date.now(),
    ]
    mustAskAll = false
    refused = undefined
    // A catalog of files alone is found in the cache without parsing it.
    const files = await fingerprintFiles(options)
    const cache = files && (await openCache())
    const cached = cache?.warnings.length === 0 && (await cache.find(files!))
    if (cached && cached.toolCount > 0) {
      unbuilt = undefined
      if (isForced || cached.id !== before) serve(cached, 0, startedAt)
      return cached.id !== before
    }
    const next = await readInputs(options)
    if (!isForced && inputs && contentOf(inputs) === contentOf(next)) return false
    // A cached snapshot would hide a warning from the next start.
    const isCacheable =
      files && next.warnings.length === 0 && (await isStillTrue(files, next.files, options))
    await takeInputs(next, { startedAt, cache, files: isCacheable ? files : undefined })
    return gateway || index!.snapshot.id !== before
  }

  const first = gateway ? await readInputs(options) : undefined
  const started =
    first &&
    takeInputs(first).catch((error: unknown) => {
      retryAt = Date.now() + RETRY_MS
      builds.emit('end')
      onError(error)
    })
  const load = coalesce(async () => {
    await started
    const hadBadEdit = hasBadEdit
    const changed = await read().catch((error: unknown) => {
      hasBadEdit = true
      throw error
    })
    hasBadEdit = false
    return changed || hadBadEdit
  })
  if (!gateway) {
    await load().catch((error: unknown) => {
      claim.release()
      throw error
    })
  }

  async function takeEdit(): Promise<void> {
    try {
      if (await load()) options.onReload?.(index?.report)
    } catch (cause) {
      const comfort = index ? '\nThe last good catalog is still being served.' : ''
      onError(new Error(messageOf(cause) + comfort, { cause }))
    }
  }
  const stopWatching = options.watch
    ? (await import('./watch.js')).watchCatalog(options, takeEdit, onError)
    : undefined

  const notice = () => noticeOf(index, inputs ?? first, retryAt !== undefined, resources.progress())
  return {
    notice,
    inputs: () => inputs ?? first,
    report: () => index?.report,
    async served({ partial } = {}) {
      // What failed a build may have passed, as when the store was down.
      if (retryAt !== undefined && retryAt <= Date.now() && !isClosed) {
        retryAt = Date.now() + RETRY_MS
        patientUntil = retryAt
        takeEdit()
      }
      while (!index || (index.awaited > 0 && !partial)) {
        const left = patientUntil - Date.now()
        if (left <= 0 || !(await endsWithin(left, once(builds, 'end'))) || retryAt) break
      }
      if (!index) throw new ToolsiftError('no_snapshot', notice()!.text)
      if (inputs && !isClosed) askInBackground(inputs)
      const degraded: Degraded[] = []
      if (index.awaited > 0) degraded.push('catalog_incomplete')
      if (hasBadEdit || retryAt) degraded.push('catalog_invalid')
      const down = index.report.sources.filter(({ state }) => state === 'down')
      return { snapshot: index.snapshot, runnable: index.runnable, degraded, down }
    },
    async reload() {
      if (isClosed) throw new ToolsiftError('invalid_request', 'This search has been closed.')
      mustAskAll = true
      await load()
      return index!.report
    },
    async close() {
      isClosed = true
      claim.release()
      await Promise.all([sources.close(), stopWatching?.()])
    },
  }
}

function succeeds(work: () => void): boolean {
  try {
    work()
    return true
  } catch {
    return false
  }
}

/** Equal for two readings that differ only in layout or comments. */
function contentOf({ config, tools, baseUrls, pulled, examples }: CatalogInputs): string {
  return JSON.stringify([
    config.sources,
    config.overlays,
    [...config.profiles],
    tools,
    [...baseUrls],
    [...pulled],
    [...examples],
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
  return async (indexed, caller) => {
    const stored = targetOf(indexed)
    const target = indexed.http
      ? stored
      : await sources.findLive(stored.source, indexed.name, caller)

    if (!target) return undefined
    const tool = indexed.http ? indexed : applyOverlays([target.tool], catalog.config)[0]!
    return { ...tool, run: (args, context) => sources.call(target, args, context) }
  }
}

function withoutUnrunnable(catalog: MergedCatalog): MergedCatalog {
  const targetOf = targetsUnder(catalog)
  const warnings = new Set(catalog.warnings)
  const tools = catalog.tools.filter((tool) => {
    if (canRun(targetOf(tool))) return true
    if (!tool.http?.server)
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
  return undefined
}
