import { resolve } from 'node:path'
import { privateSnapshot } from '../build/private-snapshot.js'
import type { Catalog } from '../catalog/catalog.js'
import { isLive } from '../catalog/config/config.js'
import type { Bytes } from '../common/bytes.js'
import { count } from '../common/count.js'
import { ToolsiftError } from '../common/errors.js'
import type { Progress } from '../common/progress.js'
import { endsWithin } from '../common/wait.js'
import type { Caveat } from '../mcp/find-tools.js'
import type { Snapshot } from '../snapshot/open.js'
import { catalogUnder, createInquiries } from './gateway-sources.js'
import type { Parts } from './parts.js'
import { type LocalConfig, movedSources } from './upstream-config.js'
import { canRun, type Imported } from './upstream-run.js'

/** How long after a start or an edit requests wait for sources whose tools are not yet known. */
const PATIENCE_MS = 5000

export interface Index {
  snapshot: Snapshot
  /** The same tools, by name. */
  tools: Map<string, Imported>
  /** The live sources of which no tool is known. */
  unknown: string[]
}

export interface CatalogEvents {
  warn(text: string): void
  onError(error: unknown): void
  /** The model's download or the embedding, while one is under way. */
  progress(): Progress | undefined
}

/**
 * The gateway's index. It is always built under the config in force, at first from what live sources
 * listed last time, and again as each one answers.
 */
export function followConfig(first: LocalConfig, parts: Parts, events: CatalogEvents) {
  const owner = `gateway:${resolve(first.config.file!)}`
  const inquiries = createInquiries(rebuild, events.warn)
  const warned = new Set<string>()
  let local = first
  let index: Index | undefined
  let remembered: Bytes | undefined
  let failed = false
  let building = Promise.resolve()
  let queued = false
  let wake = () => {}
  let ready = begin()

  /** Starts on a config. Each promise ends when its index is there, or patience runs out. */
  function begin(): { any: Promise<unknown>; whole: Promise<unknown> } {
    const built = rebuild()
    const whole = new Promise<void>((resolve) => {
      wake = resolve
    })
    const under = local
    const asked = built.then(() => (under === local ? refresh() : undefined))
    return {
      any: endsWithin(PATIENCE_MS, built),
      whole: endsWithin(PATIENCE_MS, Promise.race([whole, asked])),
    }
  }

  function refresh(): Promise<void> {
    return inquiries.refresh(local, remembered)
  }

  /** One build at a time. Answers that arrive during it share the next. */
  function rebuild(): Promise<void> {
    if (queued) return building
    queued = true
    building = building.then(() => {
      queued = false
      return build(local).catch((error: unknown) => {
        failed = true
        events.onError(error)
      })
    })
    return building
  }

  async function build(under: LocalConfig): Promise<void> {
    const tools = new Map<string, Imported>()
    async function read(stored: Bytes | undefined): Promise<Catalog> {
      const catalog = await catalogUnder(under, inquiries.laidOver(remembered ?? stored))
      remembered = catalog.remembered
      return withRunnableTools(catalog, under, tools)
    }
    const { snapshot, catalog } = await privateSnapshot(read, owner, parts)
    if (under !== local) return
    const unknown = catalog.sources.filter((it) => it.tools === 0).map(({ name }) => name)
    index = { snapshot, tools, unknown }
    failed = false
    if (unknown.length === 0) wake()
    for (const warning of catalog.warnings.filter((it) => !warned.has(it))) {
      warned.add(warning)
      events.warn(warning)
    }
  }

  /** In numbers alone, since a source's name may be hidden from the caller. */
  function caveat(): Caveat | undefined {
    const live = local.config.sources.filter(isLive).map(({ name }) => name)
    if (failed && !index) return { text: 'toolsift could not index. Its log has the cause.' }
    const unknown = index?.unknown ?? live
    const awaited = unknown.filter((name) => !inquiries.stateOf(name))
    if (!index || awaited.length > 0) {
      const { task, done, total } = events.progress() ?? {}
      const work = total ? ` ${task} is at ${Math.floor((100 * done!) / total)}%.` : ''
      const servers = `${live.length - awaited.length} of ${count(live.length, 'server')}`
      const text = `toolsift is still indexing: ${servers} done.${work} If a tool is missing, try again in a few seconds.`
      return { text, passing: true }
    }
    if (unknown.length === 0) return undefined
    const text = `The tools of ${count(unknown.length, 'server')} could not be read, so the one that you need may be missing. toolsift’s log has the cause.`
    return { text }
  }

  return {
    local: () => local,
    caveat,
    refresh,

    /** `any` index will do for a tool that it holds; a search wants the `whole` catalog. */
    async index(need: 'any' | 'whole'): Promise<Index> {
      // The cause may have passed, as when the model could not be downloaded.
      if (failed) rebuild()
      // An edit during the wait starts another.
      for (let waited: typeof ready | undefined; waited !== ready; ) {
        waited = ready
        if (!index || need === 'whole') await ready[need]
      }
      if (!index) throw new ToolsiftError('no_snapshot', caveat()!.text)
      return index
    },

    /** Throws if the config is faulty. If not, nothing is served under the old one from here on. */
    async replace(next: LocalConfig): Promise<string[]> {
      await catalogUnder(next, remembered)
      const moved = movedSources(local, next)
      inquiries.forgetAfterEdit(moved)
      local = next
      index = undefined
      failed = false
      ready = begin()
      return moved
    },

    stop: inquiries.stop,
  }
}

/** Leaves out the tools that no server stands behind, and puts the rest in `runnable` too. */
function withRunnableTools(
  catalog: Catalog,
  { sources }: LocalConfig,
  runnable: Map<string, Imported>,
): Catalog {
  const warnings = new Set(catalog.warnings)
  for (const tool of catalog.tools) {
    const source = sources.get(tool.source!)!
    const imported = { tool, source, documentUrl: catalog.baseUrls?.get(source.name) }
    if (canRun(imported)) runnable.set(tool.name, imported)
    else warnings.add(`Left out tools of "${source.name}" that have no MCP server or baseUrl.`)
  }
  const tools = catalog.tools.filter(({ name }) => runnable.has(name))
  return { ...catalog, tools, warnings: [...warnings] }
}
