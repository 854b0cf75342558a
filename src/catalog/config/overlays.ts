import { ToolsiftError } from '../../common/errors.js'
import { findByPattern } from '../../tool/pattern.js'
import type { NamedTool } from '../../tool/tool.js'
import type { Config, Overlay } from './schema.js'

const ADDED_TO = ['tags', 'aliases', 'examples', 'requires', 'scopes'] as const

/** The tools under their sources' scopes and the config's overlays, in the same order. */
export function applyOverlays(
  tools: readonly NamedTool[],
  { sources, overlays }: Pick<Config, 'sources' | 'overlays'>,
): NamedTool[] {
  const scopesOf = new Map(sources.map(({ name, scopes }) => [name as string | undefined, scopes]))
  const result = tools.map((tool) => {
    const scopes = scopesOf.get(tool.source)
    return scopes ? withOverlay(tool, { scopes }) : tool
  })
  const find = findByPattern(tools)
  for (const { pattern, settings } of overlays) {
    for (const index of find(pattern)) result[index] = withOverlay(result[index]!, settings)
  }
  return result
}

/**
 * Warns of overlays that match nothing. One that would protect a tool fails the build instead, since
 * a misspelling would leave that tool open, unless `isExcused` lays the fault on a live source.
 */
export function checkOverlays(
  tools: readonly NamedTool[],
  overlays: readonly Overlay[],
  isExcused: (pattern: string) => boolean,
): string[] {
  const find = findByPattern(tools)
  return overlays
    .filter(({ pattern }) => find(pattern).length === 0)
    .map(({ pattern, settings, place }) => {
      const fault = `${place()}: the overlay "${pattern}" matches no tool`
      const key = (['scopes', 'approval'] as const).find((it) => settings[it] !== undefined)
      if (!key || isExcused(pattern)) return `${fault}.`
      const message = `${fault}, so its "${key}" would have no effect. Correct the pattern or remove it.`
      throw new ToolsiftError('invalid_catalog', message)
    })
}

export function withOverlay(
  tool: NamedTool,
  { readOnly, ...settings }: Overlay['settings'],
): NamedTool {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined)
  const result = { ...tool, ...Object.fromEntries(given) }
  for (const key of ADDED_TO) {
    if (settings[key]) result[key] = [...new Set([...(tool[key] ?? []), ...settings[key]])]
  }
  if (readOnly !== undefined) result.annotations = { ...tool.annotations, readOnlyHint: readOnly }
  return result
}
