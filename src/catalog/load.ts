import { checkShape } from '../common/json.js'
import { nameTool } from '../tool/name.js'
import { isReadOnly, type ToolInput } from '../tool/tool.js'
import { type Catalog, checkToolCount, type PlacedTool, uniqueTools } from './catalog.js'
import { type CatalogFile, findCatalogFiles, readDocuments } from './files.js'
import { readTool } from './read-tool.js'
import { entriesOf } from './tool-lists.js'

export interface CatalogOptions {
  /** Files and folders. In a folder, a file's stem is the source of its tools. */
  catalog?: string | readonly string[]
  /** Tools defined in code. */
  tools?: readonly ToolInput[]
  /** The path of a config. Default: none. */
  config?: string
  /** Fail when a live source is down. Default: false. */
  strict?: boolean
  /** Take a live source's change that may be the rename of a protected tool. Default: false. */
  accept?: boolean
}

/** Reads, checks and names every tool. A fault anywhere fails the whole catalog. */
export async function loadCatalog(
  { catalog = [], tools = [] }: CatalogOptions,
  _remembered?: Uint8Array,
): Promise<Catalog> {
  const warnings: string[] = []
  const groups = [toolsFromCode(tools)]
  for (const path of [catalog].flat()) {
    for (const file of await findCatalogFiles(path))
      groups.push(await toolsFromFile(file, warnings))
  }
  return {
    ...uniqueTools(groups.flat()),
    profiles: new Map(),
    warnings,
    configured: false,
    sources: [],
  }
}

function toolsFromCode(tools: readonly ToolInput[]): PlacedTool[] {
  return tools.flatMap((input, i) => {
    const place = () => `tools[${i}]`
    const tool = readTool(input, place)
    checkShape(tool, place(), 'invalid_catalog')
    return tool ? [{ tool: nameTool(tool), place }] : []
  })
}

async function toolsFromFile(
  { path, source }: CatalogFile,
  warnings: string[],
): Promise<PlacedTool[]> {
  const entries = (await readDocuments(path)).flatMap((document) =>
    entriesOf(document).map((entry) => ({
      value: entry.value,
      place: () => document.locate(entry.path),
    })),
  )
  checkToolCount(entries.length, path)
  const placed = entries.flatMap(({ value, place }) => {
    const tool = readTool(value, place)
    if (!tool) return []
    // Nobody has vouched for an imported tool, so it needs approval unless it only reads.
    const approval = tool.approval ?? !isReadOnly(tool)
    return [{ tool: nameTool({ ...tool, source: tool.source || source, approval }), place }]
  })
  const skipped = entries.length - placed.length
  if (skipped > 0)
    warnings.push(
      `${path}: skipped ${skipped} of the provider's own entries, such as hosted tools.`,
    )
  return placed
}
