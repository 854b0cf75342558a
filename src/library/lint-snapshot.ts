import { type Finding, lintTools, type Similar } from '../catalog/lint/index.js'
import { topK } from '../ranking/top-k.js'
import { allTools, type Snapshot } from '../snapshot/open.js'

/** Enough to see past a tool's own family. */
const NEAREST = 8

export function lintSnapshot(snapshot: Snapshot): Finding[] {
  const all = Uint32Array.from({ length: snapshot.toolCount }, (_, tool) => tool)
  const similar: Similar = (tool) => {
    const later = all.subarray(tool + 1)
    const scores = snapshot.scan(snapshot.vector(tool), later)
    return topK(scores, later, NEAREST).map((index) => ({ index, similarity: scores[index]! }))
  }
  return lintTools(allTools(snapshot), { similar })
}
