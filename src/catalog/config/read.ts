import { basename, dirname, resolve } from 'node:path'
import * as z from 'zod'
import { ToolsiftError } from '../../common/errors.js'
import type { JsonObject } from '../../common/json.js'
import { isObject } from '../../common/json.js'
import { profileSchema } from '../../schema/requests.js'
import type { CatalogOptions } from '../catalog.js'
import type { Document } from '../document.js'
import { CONFIG_NAMES, readDocuments } from '../files.js'
import { checkConfig } from './check.js'
import type { Config, Source } from './schema.js'
import { configSchema, overlaySchema, sourceSchema } from './schema.js'

const outline = configSchema(z.unknown(), z.unknown(), z.unknown())
const sourceName = z.string().regex(/\S/, 'a source needs a name').max(256)
/** `toolsift mcp`, whether run directly, by `npx`, by `node` or in a shell. */
const OWN_GATEWAY = /(^|[\s/\\"'])toolsift(@\S*|\.(js|cmd|exe))?["']?\s+(--\s+)?mcp(\s|["']|$)/

/** Reads and checks `config` and `sources`. Nothing is started or fetched, and no variable is read. */
export async function readConfig({
  config: given = {},
  sources,
}: Pick<CatalogOptions, 'config' | 'sources'>): Promise<Config> {
  const config =
    typeof given === 'string'
      ? await readConfigFile(given)
      : readOwnFormat({ value: given, locate: () => 'config' })

  for (const source of readOwnFormat({ value: { sources }, locate: () => 'options' }).sources) {
    if (config.sources.some(({ name }) => name === source.name)) {
      const message = `The source "${source.name}" is defined both in the config and in code.`
      throw new ToolsiftError('invalid_catalog', message)
    }
    config.sources.push(source)
  }
  // The gateway would start itself as a source, without end.
  const kept = config.sources.filter((source) => !isOwnGateway(source))
  const configFile = config.file && resolve(config.file)
  return {
    ...config,
    sources: kept.map((it) => (it.url && configFile ? { ...it, configFile } : it)),
  }
}

async function readConfigFile(file: string): Promise<Config> {
  const [document, second] = await readDocuments(file, { isConfig: true })
  if (second) {
    const message = `${second.locate([])}: a config is one document, and this starts another.`
    throw new ToolsiftError('invalid_catalog', message)
  }
  if (isOwnFormat(document!.value, file)) return readOwnFormat(document!, file)
  return (await import('./editors.js')).readEditorFile(document!, file)
}

/** An editor's file may have keys of the same names, but a file with overlays must never be taken for one. */
function isOwnFormat(value: unknown, file: string): boolean {
  if (CONFIG_NAMES.some((name) => name === basename(file)) || !isObject(value)) return true
  const isGeminiTools = (tools: unknown) =>
    isObject(tools) && ['sandbox', 'core', 'exclude', 'allowed'].some((key) => key in tools)
  const holds = (section: unknown, keys: string[]) =>
    isObject(section) &&
    Object.values(section).some((it) => isObject(it) && keys.some((key) => key in it))
  return (
    (Object.keys(value).every((key) => key in outline.shape) && !isGeminiTools(value.tools)) ||
    isObject(value.sources) ||
    holds(value.tools, Object.keys(overlaySchema.shape)) ||
    holds(value.profiles, ['include', 'exclude', 'pinned'])
  )
}

function readOwnFormat(document: Document, file?: string): Config {
  checkConfig(outline, document.value, [], document)
  const entries = (section: string) =>
    Object.entries((document.value as Record<string, JsonObject | null>)[section] ?? {})
  const folder = file ? dirname(file) : '.'
  return {
    file,
    sources: entries('sources').map(([name, value]) => {
      const settings = typeof value === 'function' ? { load: value } : value
      checkConfig(sourceName, name, ['sources', name], document)
      return { ...checkConfig(sourceSchema, settings, ['sources', name], document), name, folder }
    }),
    overlays: entries('tools').map(([pattern, value]) => ({
      pattern,
      settings: checkConfig(overlaySchema, value, ['tools', pattern], document),
      place: () => document.locate(['tools', pattern]),
    })),
    profiles: new Map(
      entries('profiles').map(([name, value]) => [
        name,
        checkConfig(profileSchema, value, ['profiles', name], document),
      ]),
    ),
    warnings: [],
  }
}

function isOwnGateway({ command, args = [] }: Source): boolean {
  return command !== undefined && OWN_GATEWAY.test([command, ...args].join(' '))
}
