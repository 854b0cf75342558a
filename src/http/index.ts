import { ToolsiftError } from '../common/errors.js'
import type { Embedder } from '../embedding/embedder.js'
import { decodeTokenTable } from '../embedding/token-table.js'
import type { EngineOptions } from '../engine.js'
import { createEngine } from '../engine.js'
import { provideKernel } from '../ranking/vectors.js'
import type { Api, HttpOptions } from './app.js'
import { serveEngine } from './app.js'

export type { Embedder } from '../embedding/embedder.js'
export type { Store } from '../store/store.js'
export { createUpstashStore, type UpstashStoreOptions } from '../store/upstash-store.js'
export { type Api, type AppOptions, createApp } from './app.js'
export { type Authenticate, localOnly } from './authenticate.js'
export type { JwtOptions } from './jwt.js'
export type { RequestEntry } from './observe.js'

/** The options of `createApi` in `toolsift`, less those that need a disk. */
export interface ApiOptions
  extends HttpOptions,
    Omit<EngineOptions, 'model' | 'catalog' | 'onModelError'> {
  /** The model that the snapshots were built with, as `{ id, embed }`. Give this or `encoder`. */
  model?: Embedder
  /** The files that `toolsift worker` writes: a token table, and the compiled kernel for a runtime that may not compile one. */
  encoder?: { table: ArrayBuffer; kernel?: WebAssembly.Module }
}

/** The whole service over a store's published snapshot, with web-standard APIs alone. */
export function createApi(options: ApiOptions): Api {
  const { encoder, onError = console.error } = options
  const table = encoder && decodeTokenTable(encoder.table)
  const model = table ? { id: table.model, table: () => table } : options.model
  if (!model) throw new ToolsiftError('invalid_model', 'Give createApi a model or an encoder.')
  if (encoder?.kernel) provideKernel(encoder.kernel)
  const engine = createEngine({ ...options, model, onModelError: onError })
  return serveEngine(() => engine, options)
}
