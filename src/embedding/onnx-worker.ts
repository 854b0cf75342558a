import { Worker } from 'node:worker_threads'
import { type Output, type Run, runtimePath, SESSION_OPTIONS } from './onnx-session.js'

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
 * Text and not a file, so that no bundler need know of it. It only runs the model: tokenising and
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
