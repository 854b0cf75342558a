// One system in a process of its own, driven by bench/support/contender.ts. These programs are
// JavaScript so that bare Node runs them, and no start-up time includes a compiler's.
//
// A system's module exports `openModel(settings)`, which gives `{ id, embed(texts) }`, and
// `open(settings)`, which gives `{ search(query, filter), save() }`.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

const IDLE_MICROSECONDS = 400
const LONGEST_WAIT_MS = 2000

const settings = JSON.parse(process.argv[2])
const system = await import(settings.module)
const model = await system.openModel(settings)
const kept =
  settings.keptVectors &&
  (await import('./kept-vectors.js')).keepVectors(
    join(settings.keptVectors, `${model.weights ?? model.id}.bin`),
    model.embed,
  )

let inferenceMs = 0
async function embedQueries(texts) {
  const startedAt = performance.now()
  const vectors = await model.embed(texts, 'query')
  inferenceMs += performance.now() - startedAt
  return vectors
}

function readTools() {
  const lines = readFileSync(settings.catalog, 'utf8').trim().split('\n')
  return lines.map((line) => JSON.parse(line))
}

/** Waits out this process's background work, which would otherwise slow the next system's turn. */
async function fallIdle() {
  for (let waited = 0; waited < LONGEST_WAIT_MS; waited++) {
    const before = process.cpuUsage()
    await sleep(1)
    const { user, system } = process.cpuUsage(before)
    if (user + system < IDLE_MICROSECONDS) return
  }
}

if (settings.loadModelFirst) await model.embed(['warm'], 'query')
const openedAt = performance.now()
const embedTools = kept ? kept.embed : model.embed
const index = await system.open({ ...settings, model, readTools, embedTools, embedQueries })
const openMs = performance.now() - openedAt
if (kept) kept.close()

const commands = {
  async search({ query, filter }) {
    inferenceMs = 0
    const startedAt = performance.now()
    const names = await index.search(query, filter)
    const endedAt = performance.now()
    await fallIdle()
    return { names, ms: endedAt - startedAt, inferenceMs, at: performance.timeOrigin + endedAt }
  },
  save: () => index.save(),
  async usage() {
    globalThis.gc()
    await fallIdle()
    const peakMb = process.resourceUsage().maxRSS / 1024
    return { openMs, residentMb: process.memoryUsage.rss() / 2 ** 20, peakMb }
  },
}

process.on('message', async ({ command, ...request }) => {
  process.send((await commands[command](request)) ?? {})
})
process.on('disconnect', () => process.exit())
