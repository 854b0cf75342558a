import { CORE, OURS, PEERS, type System } from '../support/contender.js'
import { figure, MACHINE, percent, printTable, times, whole } from '../support/report.js'
import type { Searching } from './searching.js'
import type { Indexing, Starting } from './starting.js'

export interface Results {
  searching: Searching[]
  indexing: Indexing[]
  starting: Starting[]
}

const METHOD = `### Method

- ${MACHINE}. Each system has a process of its own, ${CORE ? 'all pinned to the same core' : 'with one inference thread but not pinned to a core'}. They take turns, query by query, after the same warm-up queries, and return five tools.
- toolsift uses its own model and the peers 8-bit MiniLM, all on the same onnxruntime-node, one text a run. The peers run it through transformers.js, on each tool's name, description and parameter names. They keep their defaults, except toolpick's \`adaptive: false\` and Orama's \`similarity: 0\`, which both help their recall.
- Accuracy counts every query. Latency counts only those with no clause that was asked before, so nothing comes from a query cache. Inference is the time inside the model's call, tokenising and pooling included.
- 180, 528 and 4,076 tools are the azure-mcp, bfcl-live and seal-tools catalogs with their own queries. 10,000 and 100,000 are the six real catalogs together, then copies of the tools that no query needs, with a sample of the seal-tools queries; so few queries make their accuracy rough. A copy has its own name and source, but reuses the vector of the original’s text, so no system ran the model on 100,000 tools. Indexing is timed at the real sizes only, with no vector reused.
- With a cache, toolpick starts from its \`fileCache\`, Orama from its persistence plugin, and the plain scan from a binary file of vectors. toolsift reads the catalog and finds its stored snapshot or, where marked, follows a published one. A peer's time to write its cache is not counted, and toolsift's is.
- Resident memory is the whole process after the queries and a full collection. At the made-up sizes the peers build their index in that process; everywhere else it is loaded from the cache.
`

interface Row {
  size: number
  system: System
}

const label = ({ size, system }: Row) => ({ Tools: whole(size), System: system })
const peersBeside = <Other extends Row>({ size }: Row, rows: readonly Other[]) =>
  rows.filter((row) => row.size === size && PEERS.includes(row.system))

/** How many times quicker `ms` is than the quickest of the others. */
const lead = (ms: number, others: readonly number[]) =>
  others.length > 0 ? times(Math.min(...others) / ms) : undefined

export function printResults({ searching, indexing, starting }: Results): void {
  printSearching(searching)
  printStarting(indexing, starting)
  console.log(METHOD)
}

function printSearching(rows: readonly Searching[]): void {
  printTable(
    'Uncached search',
    rows.map((row) => ({
      ...label(row),
      'Queries (timed)': `${row.queries} (${row.timedQueries})`,
      'Hit@1': percent(row.hitAt1),
      'Recall@5': percent(row.recallAt5),
      'Median ms': figure(row.medianMs),
      'p95 ms': figure(row.p95Ms),
      'Inference ms': row.inferenceMs > 0 ? figure(row.inferenceMs) : undefined,
      'Resident MB': whole(row.residentMb),
    })),
  )
  const ours = rows.filter(({ system }) => OURS.includes(system))
  printTable(
    'How many times as fast as each peer, by median',
    ours
      .filter((row) => peersBeside(row, rows).length > 0)
      .map((row) => ({
        ...label(row),
        ...Object.fromEntries(
          peersBeside(row, rows).map((peer) => [peer.system, times(peer.medianMs / row.medianMs)]),
        ),
      })),
  )
  printTable(
    'Other searches, by median',
    ours.map(({ own, ...row }) => ({
      ...label(row),
      'Uncached over its inference, in turns':
        row.inferenceMs > 0 ? times(row.medianMs / row.inferenceMs) : undefined,
      'Uncached alone, ms': figure(own!.aloneMs),
      'Over its inference, alone':
        row.inferenceMs > 0 ? times(own!.aloneMs / own!.aloneInferenceMs) : undefined,
      'One sentence, uncached, ms': figure(own!.sentenceMs),
      'Repeated, ms': figure(own!.repeatedMs),
      'Ranked again, ms': figure(own!.unfilteredMs),
      'Filtered over unfiltered': times(own!.filteredMs / own!.unfilteredMs),
    })),
  )
}

function printStarting(indexing: readonly Indexing[], starting: readonly Starting[]): void {
  const startsBeside = (row: Row, rows: readonly (Indexing | Starting)[]) =>
    OURS.includes(row.system) ? peersBeside(row, rows).map(({ startMs }) => startMs) : []
  printTable(
    'First start, with no cache',
    indexing.map((row) => {
      const toolpick = peersBeside(row, indexing).find(({ system }) => system === 'toolpick')
      return {
        ...label(row),
        'Indexing, s': figure(row.indexMs / 1000),
        'Over toolpick’s': toolpick && times(row.indexMs / toolpick.indexMs),
        'Start to first answer, s': figure(row.startMs / 1000),
      }
    }),
  )
  printTable(
    'Start to first answer, with a cache',
    starting.map((row) => ({
      ...label(row),
      ...(row.published && { System: `${row.system}, published` }),
      'Median ms': whole(row.startMs),
      'Peak MB': whole(row.peakMb),
      'Times as fast as the best peer with its cache': lead(
        row.startMs,
        startsBeside(row, starting),
      ),
      'And without': lead(row.startMs, startsBeside(row, indexing)),
    })),
  )
}
