import type * as z from 'zod'
import type { Profile } from '../../tool/profile.js'
import type { overlaySchema, sourceSchema } from './schema.js'

/** A source's checked settings. Its `${…}` are still as written: `resolveSource` fills them in. */
export interface Source extends z.output<typeof sourceSchema> {
  name: string
  /** What its `path`, `cwd` and `${workspaceFolder}` are relative to. */
  folder: string
  /** A URL given as `catalog`. Like a single file, it gives its tools no source. */
  unnamed?: boolean
}

export interface Overlay {
  pattern: string
  settings: z.output<typeof overlaySchema>
  place: () => string
}

export interface Config {
  /** The file that it was read from, if any. */
  file?: string
  /** Whether that is an editor's list of MCP servers. */
  isEditorFile?: boolean
  /** In file order, disabled ones included. */
  sources: Source[]
  overlays: Overlay[]
  profiles: Map<string, Profile>
  warnings: string[]
}

export const isLive = (source: Source) => !source.disabled && source.path === undefined
