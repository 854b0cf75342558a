import { decodeJson, encodeJson } from '../common/bytes.js'
import type { BuildReport, Changes } from '../schema/replies.js'
import type { Store } from '../store/store.js'
import type { NamedTool } from '../tool/tool.js'
import { snapshotFolder } from './chunks.js'
import type { Snapshot } from './open.js'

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

/** A snapshot, or tools that are not in one yet. */
type Tools = Snapshot | readonly NamedTool[]

export function changesBetween(before: Tools | undefined, after: Tools): Changes {
  const [old, next] = [listed(before ?? []), listed(after)]
  const earlier = new Map(old.names.map((name, number) => [name, number]))
  const changes: Changes = { added: [], changed: [], removed: [] }
  for (const [number, name] of next.names.entries()) {
    const was = earlier.get(name)
    if (was === undefined) changes.added.push(name)
    else if (old.json(was) !== next.json(number)) changes.changed.push(name)
    earlier.delete(name)
  }
  changes.removed = [...earlier.keys()]
  return changes
}

function listed(tools: Tools): { names: string[]; json(number: number): string } {
  if ('cards' in tools) return { names: tools.cards().map(({ name }) => name), json: tools.json }
  return { names: tools.map(({ name }) => name), json: (number) => JSON.stringify(tools[number]) }
}
