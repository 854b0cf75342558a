import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as z from 'zod'
import type { JsonObject } from '../common/json.js'
import { isObject } from '../common/json.js'
import { LIMITS } from '../common/limits.js'
import { findByPattern } from '../tool/pattern.js'
import type { NamedTool } from '../tool/tool.js'
import { checkConfig } from './config/check.js'
import { withOverlay } from './config/overlays.js'
import type { Config } from './config/schema.js'
import { EXAMPLES_FILE, readDocuments } from './files.js'

const request = z
  .union(
    [z.string(), z.number().transform(String)],
    'must be text. Put it in quotes if it holds ": "',
  )
  .pipe(z.string().max(LIMITS.exampleCharacters))
const requests = z.array(request, 'must be a list of requests').max(LIMITS.examples)
const generated = z.strictObject({ from: z.coerce.string().nullish(), examples: requests })
const outline = z.record(
  z.string(),
  z.unknown(),
  'must be a mapping from tools’ names to lists of requests',
)

export interface ExamplesEntry {
  examples: string[]
  /** Identifies the definition that `enrich` wrote them for. A person's own entry has none. */
  from?: string | null

  place: () => string
}

/** Example requests, by the name of their tool. */
export type Examples = Map<string, ExamplesEntry>

/** Only a config in a file has a place for one. */
export function examplesFileOf({ file }: Config): string | undefined {
  return file && join(dirname(file), EXAMPLES_FILE)
}

export async function readExamples(config: Config): Promise<Examples> {
  const file = examplesFileOf(config)
  const documents =
    file && existsSync(file) ? await readDocuments(file, { isConfig: true, mayBeEmpty: true }) : []
  const examples: Examples = new Map()
  for (const document of documents) {
    checkConfig(outline, document.value, [], document)
    for (const [name, value] of Object.entries(document.value as JsonObject)) {
      const entry = isObject(value)
        ? checkConfig(generated, value, [name], document)
        : { examples: checkConfig(requests, [value ?? []].flat(), [name], document) }
      examples.set(name, { ...entry, place: () => document.locate([name]) })
    }
  }
  return examples
}

/** Adds the examples to their tools. A person's entry that names no tool is probably misspelt. */
export function applyExamples(
  tools: NamedTool[],
  examples: Examples,
  isExcused: (name: string) => boolean,
): { tools: NamedTool[]; warnings: string[] } {
  const find = findByPattern(tools)
  const result = [...tools]
  const warnings: string[] = []
  for (const [name, entry] of examples) {
    const found = find(name)
    for (const index of found)
      result[index] = withOverlay(result[index]!, { examples: entry.examples })
    if (found.length === 0 && !entry.from && !isExcused(name))
      warnings.push(`${entry.place()}: "${name}" matches no tool, so its examples are not used.`)
  }
  return { tools: result, warnings }
}
