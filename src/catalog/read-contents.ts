import { isObject } from '../common/json.js'
import type { Tool } from '../tool/tool.js'
import { checkToolCount, type PlacedTool } from './catalog.js'
import type { Document } from './document.js'
import { readTool } from './read-tool.js'
import { entriesOf } from './tool-lists.js'

/** What one file or reply holds. Its tools are checked, and not yet named. */
export interface Contents {
  tools: PlacedTool<Tool>[]
  /** The server that its OpenAPI documents name, if they agree. */
  baseUrl?: string
  /** The files that its `$ref`s read. */
  fragments: string[]
  warnings: string[]
}

export function isOpenApi({ value }: Document): boolean {
  return isObject(value) && ('openapi' in value || 'swagger' in value)
}

/** @param root The folder that `$ref`s may read. Without one they read nothing. */
export async function readContents(
  documents: readonly Document[],
  file: string,
  root?: string,
): Promise<Contents> {
  const contents: Contents = { tools: [], fragments: [], warnings: [] }
  const servers = new Set<string | undefined>()
  let skipped = 0
  for (const document of documents) {
    if (isOpenApi(document)) {
      const { toolsFromOpenApi } = await import('./openapi/index.js')
      const { tools, baseUrl, files, warnings } = await toolsFromOpenApi(document, { file, root })
      contents.tools = contents.tools.concat(tools)
      servers.add(baseUrl)
      contents.fragments.push(...files)
      contents.warnings.push(...warnings)
      continue
    }
    const entries = entriesOf(document)
    checkToolCount(contents.tools.length + entries.length, file)
    for (const { value, path } of entries) {
      const place = () => document.locate(path)
      const tool = readTool(value, place)
      if (tool) contents.tools.push({ tool, place })
      else skipped++
    }
  }
  if (servers.size === 1) contents.baseUrl = [...servers][0]
  if (skipped > 0) {
    contents.warnings.push(
      `${file}: skipped ${skipped} of the provider's own entries, such as hosted tools.`,
    )
  }
  return contents
}
