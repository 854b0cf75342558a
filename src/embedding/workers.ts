import { availableParallelism, totalmem } from 'node:os'
import { Worker } from 'node:worker_threads'
import pMap from 'p-map'
import type { OnnxSession, Run } from './onnx-session.js'
import { type Output, runtimePath, SESSION_OPTIONS } from './onnx-session.js'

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

export interface OnnxWorker {
  /** Jobs run in order, once the model has loaded. */
  run: Run
  /** How many jobs are unfinished. */
  load(): number
  /** Ends the thread after its jobs. */
  close(): Promise<void>
}

/**
 * Stopping a thread while it is inside the runtime aborts the whole process. So a worker enters
 * through a gate, which an exiting process shuts once the worker is out.
 */
const [OPEN, INSIDE, SHUT] = [0, 1, 2]
const gates = new Set<Int32Array>()
const LONGEST_STAY_MS = 30_000

function shutGates(): void {
  for (const gate of gates) {
    while (Atomics.compareExchange(gate, 0, OPEN, SHUT) === INSIDE) {
      if (Atomics.wait(gate, 0, INSIDE, LONGEST_STAY_MS) === 'timed-out') break
    }
  }
}

/**
 * The worker's code is a string, so that no bundler need know of it. It only runs the model: tokenising and
 * pooling stay with the caller, so a vector is the same whichever thread made it.
 */
const SOURCE = `
const { on } = require('node:events')
const { parentPort, workerData: { runtime, model, options, gate } } = require('node:worker_threads')

async function throughGate(work) {
  if (Atomics.compareExchange(gate, 0, ${OPEN}, ${INSIDE}) === ${SHUT}) process.exit()
  try {
    return await work()
  } finally {
    Atomics.store(gate, 0, ${OPEN})
    Atomics.notify(gate, 0)
  }
}

async function serve() {
  const ort = await throughGate(() => require(runtime))
  const session = await throughGate(() => ort.InferenceSession.create(model, options))
  for await (const [job] of on(parentPort, 'message')) {
    if (!job) break
    const feeds = {}
    for (const [name, values] of Object.entries(job.inputs)) {
      feeds[name] = new ort.Tensor('int64', values, [1, values.length])
    }
    const { data, dims } = (await throughGate(() => session.run(feeds, [job.output])))[job.output]
    parentPort.postMessage({ data, dims })
  }
  await throughGate(() => session.release())
}

serve()`

/** A session on a thread of its own, which keeps the process alive only while it has jobs. */
export function startWorker(model: Uint8Array): OnnxWorker {
  const gate = new Int32Array(new SharedArrayBuffer(4))
  const worker = new Worker(SOURCE, {
    eval: true,
    // The parent's flags could load a compiler, or make the source an ES module.
    execArgv: [],
    workerData: { runtime: runtimePath(), model, options: SESSION_OPTIONS, gate },
  })
  if (gates.size === 0) process.on('exit', shutGates)
  gates.add(gate)
  const jobs: { resolve(output: Output): void; reject(error: unknown): void }[] = []
  let failure: unknown
  let closing = false

  worker.on('message', (output: Output) => {
    jobs.shift()!.resolve(output)
    if (jobs.length === 0 && !closing) worker.unref()
  })
  worker.on('error', (error) => {
    failure = error
  })
  const ended = new Promise((resolve) => worker.once('exit', resolve)).then(() => {
    gates.delete(gate)
    if (gates.size === 0) process.off('exit', shutGates)
    failure ??= new Error('its worker thread has ended')
    for (const { reject } of jobs.splice(0)) reject(failure)
  })
  worker.unref()

  return {
    run: (job) =>
      new Promise((resolve, reject) => {
        if (failure) return reject(failure)
        jobs.push({ resolve, reject })
        worker.ref()
        worker.postMessage(job)
      }),
    load: () => jobs.length,
    close() {
      closing = true
      worker.ref()
      worker.postMessage(undefined)
      return ended
    },
  }
}
