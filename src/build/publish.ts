import type { Catalog } from '../catalog/catalog.js'
import { encodeJson } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { loadIntactSnapshot, pointerName, snapshotFolder } from '../snapshot/chunks.js'
import { allTools } from '../snapshot/open.js'
import { readPointer } from '../state/pointer.js'
import { type Changes, changesBetween } from './changes.js'
import { commit } from './commit.js'
import { type CompileOptions, compile, inputsId } from './compile.js'

export interface PublishOptions extends CompileOptions {
  /** Called again if another build publishes first, so that the newest catalog wins. */
  readCatalog: () => Promise<Catalog>
  /** Lets an empty catalog replace a full one. Default: false. */
  allowEmpty?: boolean
}

export interface BuildReport extends Changes {
  snapshot: string
  tools: number
  /** How many tools needed the model. */
  embedded: number
  warnings: string[]
  durationMs: number
}

const ATTEMPTS = 10

/** Builds a catalog and makes it the one that the store's followers serve. */
export async function publish(options: PublishOptions): Promise<BuildReport> {
  const { store, embedder, readCatalog, allowEmpty } = options
  const startedAt = Date.now()
  let embedded = 0

  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const seen = await readPointer(store, pointerName(embedder.id))
    const current = seen?.history[0]
    const catalog = await readCatalog()
    const tools = catalog.tools.length
    if (tools === 0 && current?.tools && !allowEmpty) {
      const message = `The catalog is empty, and would replace ${current.tools} published tools. Pass --allow-empty if that is meant.`
      throw new ToolsiftError('build_refused', message)
    }

    const compiled = await compile(catalog, options)
    embedded += compiled.embedded
    const unchanged = compiled.id === current?.id
    const before = current && !unchanged ? await loadIntactSnapshot(store, current) : undefined
    const changes = unchanged
      ? changesBetween([], [])
      : changesBetween(before ? allTools(before) : [], catalog.tools)
    const details = { tools, inputs: await inputsId(catalog) }
    if (!(await commit(store, compiled, { model: embedder.id, seen, details }))) continue

    const { warnings } = catalog
    const report = {
      snapshot: compiled.id,
      tools,
      embedded,
      ...changes,
      warnings,
      durationMs: Date.now() - startedAt,
    }
    if (!unchanged) await store.put(`${snapshotFolder(compiled.id)}report`, encodeJson(report))
    return report
  }
  throw new ToolsiftError(
    'conflict',
    `Other builds published to ${store.location} first, ${ATTEMPTS} times. Try again.`,
  )
}
