import { textId } from '../../common/hash.js'
import { nameTool } from '../../tool/name.js'
import type { NamedTool, Tool } from '../../tool/tool.js'
import type { Source } from '../config/config.js'

/** A live source's tools, checked, before names and overlays. */
export interface Listing {
  tools: Tool[]
  /** The server that its OpenAPI document names. */
  baseUrl?: string
}

/** Tells whether saved tools are this source's. It hashes the address as written, so no secret. */
export function addressIdOf({ url, command, args, cwd }: Source): string {
  return textId(JSON.stringify([url, command, args ?? [], cwd]))
}

/** Drops what only the user may say of a tool. */
export function withoutPrivileges({ source, system, purposes, approval, ...tool }: Tool): Tool {
  return approval ? { ...tool, approval } : tool
}

export function nameLiveTools(source: Source, listing: Listing | undefined): NamedTool[] {
  const name = source.unnamed ? undefined : source.name
  return (listing?.tools ?? []).map((tool) => ({
    ...nameTool({ ...tool, source: name }, source),
    imported: true,
  }))
}
