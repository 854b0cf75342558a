import { availableParallelism, totalmem } from 'node:os'
import pMap from 'p-map'
import type { OnnxSession, Run } from './onnx-session.js'
import { type OnnxWorker, startWorker } from './onnx-worker.js'

export interface WorkerPool {
  /** Notes that this many documents are due, and says whether workers should embed them. */
  accepts(documents: number): boolean
  embed(texts: string[], session: OnnxSession): Promise<Float32Array[]>
  close(): Promise<void>
}

/** Past this, the main thread cannot tokenise fast enough to feed more. */
const MOST_THREADS = 8
/** A worker takes under half of this with the default model. */
const MEMORY_PER_THREAD = 256 * 1024 * 1024
/** More than a catalog of 100 tools has. Only work that has gone on so long repays the start. */
const DOCUMENTS_TO_START = 512
/** A smaller call is an edit or one request's own tools, however many of them come. */
const SMALLEST_BATCH = 16
/** A pause this long ends a build, and frees the workers. */
const IDLE_MS = 5000
/** The second job waits at the worker, which so never waits for the main thread. */
const JOBS_PER_WORKER = 2

export function defaultThreads(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY)
  const affordable = Math.max(1, Math.floor(memory / MEMORY_PER_THREAD))
  return Math.min(availableParallelism(), affordable, MOST_THREADS)
}

/** Workers that start when a build proves long, and end when it does. */
export function createWorkerPool(
  threads: number,
  readModel: () => Promise<Uint8Array>,
): WorkerPool {
  let started: Promise<OnnxWorker[]> | undefined
  let documentsSeen = 0
  let callsRunning = 0
  let idleTimer: NodeJS.Timeout | undefined

  async function close(): Promise<void> {
    const closing = started?.catch(() => [])
    started = undefined
    documentsSeen = 0
    clearTimeout(idleTimer)
    await Promise.all((await closing)?.map((worker) => worker.close()) ?? [])
  }

  function closeWhenIdle(): void {
    clearTimeout(idleTimer)
    idleTimer = setTimeout(() => callsRunning === 0 && close(), IDLE_MS).unref()
  }

  return {
    accepts(documents) {
      if (threads === 1 || documents < SMALLEST_BATCH) return false
      documentsSeen += documents
      closeWhenIdle()
      return documentsSeen >= DOCUMENTS_TO_START
    },
    async embed(texts, session) {
      callsRunning++
      try {
        started ??= readModel().then((model) =>
          Array.from({ length: threads }, () => startWorker(model)),
        )
        return await spread(texts, session, await started)
      } catch (error) {
        // A worker ends on any failure, so the next call needs new ones.
        await close()
        throw error
      } finally {
        callsRunning--
        closeWhenIdle()
      }
    },
    close,
  }
}

async function spread(texts: string[], session: OnnxSession, workers: OnnxWorker[]) {
  const onFreest: Run = (job) => workers.reduce((a, b) => (b.load() < a.load() ? b : a)).run(job)
  // Longest first, so that the workers finish together.
  const order = [...texts.keys()].sort((a, b) => texts[b]!.length - texts[a]!.length)
  const vectors = new Array<Float32Array>(texts.length)
  const embedOne = async (i: number) => {
    vectors[i] = await session.embed(texts[i]!, onFreest)
  }
  await pMap(order, embedOne, { concurrency: workers.length * JOBS_PER_WORKER })
  return vectors
}
