import { decodeJson, encodeJson } from '../common/bytes.js'
import type { Store } from '../store/store.js'
import type { NamedTool } from '../tool/tool.js'
import { snapshotFolder } from './chunks.js'

/** Names of tools. */
export interface Changes {
  added: string[]
  changed: string[]
  removed: string[]
}

/** What a build did. It lies beside the snapshot, whose bytes depend on the tools alone. */
export interface BuildReport extends Changes {
  snapshot: string
  tools: number
  /** How many tools needed the model. */
  embedded: number
  /** How each live source fared. */
  sources: { name: string; state: 'up' | 'down'; tools: number; problem?: string }[]
  warnings: string[]
  durationMs: number
}

const reportKey = (snapshot: string) => `${snapshotFolder(snapshot)}report`

export async function readReport(store: Store, snapshot: string): Promise<BuildReport | undefined> {
  const bytes = await store.get(reportKey(snapshot))
  try {
    return bytes && (decodeJson(bytes) as BuildReport)
  } catch {
    // The next build writes it again.
    return undefined
  }
}

/** A build that changes nothing brings news of source health, and keeps the list of what changed. */
export async function saveReport(
  store: Store,
  report: BuildReport,
  { unchanged }: { unchanged: boolean },
): Promise<void> {
  const first = unchanged ? await readReport(store, report.snapshot) : undefined
  const { sources, warnings } = report
  await store.put(
    reportKey(report.snapshot),
    encodeJson({ ...(first ?? report), sources, warnings }),
  )
}

export function changesBetween(before: readonly NamedTool[], after: readonly NamedTool[]): Changes {
  const earlier = new Map(before.map((tool) => [tool.name, tool]))
  const changes: Changes = { added: [], changed: [], removed: [] }
  for (const tool of after) {
    const old = earlier.get(tool.name)
    if (!old) changes.added.push(tool.name)
    else if (JSON.stringify(old) !== JSON.stringify(tool)) changes.changed.push(tool.name)
    earlier.delete(tool.name)
  }
  changes.removed = [...earlier.keys()]
  return changes
}
