import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, it, onTestFinished } from 'vitest'
import {
  createApi,
  createFileStore,
  createUpstashStore,
  listKeys,
  publishCatalog,
} from '../../src/index.js'
import { clientOf } from '../support/api.js'
import { folderWith } from '../support/files.js'
import { describeWith } from '../support/optional.js'
import { startUpstash } from '../support/redis.js'
import { model } from '../support/search.js'

const ROUNDS = 5

/** Starts a writer, and once it is at work gives a function that kills it and gives what it acknowledged. */
async function startWriter(job, where) {
  const args = [
    join(import.meta.dirname, 'writer.mjs'),
    ...[job, where].map((it) => JSON.stringify(it)),
  ]
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] })
  onTestFinished(() => child.kill('SIGKILL'))
  const writes = []
  const lines = createInterface({ input: child.stdout }).on('line', (line) =>
    writes.push(JSON.parse(line)),
  )
  const ended = once(child, 'close')
  await Promise.race([once(lines, 'line'), ended])
  return async () => {
    child.kill('SIGKILL')
    expect((await ended)[1], 'it ended by itself').toBe('SIGKILL')
    return writes
  }
}

async function losesNothing(where, store, afterRound) {
  await publishCatalog({ tools: [{ name: 'water_ferns' }], store, model })
  const writes = []
  const delays = fc.sample(fc.tuple(fc.nat(300), fc.nat(300), fc.nat(300)), ROUNDS)
  for (const [round, waits] of delays.entries()) {
    const jobs = ['build', 'keys', 'feedback'].map((name) => ({ name, from: 1000 * round }))
    const kills = await Promise.all(jobs.map((job) => startWriter(job, where)))
    writes.push(
      ...(await Promise.all(kills.map((kill, i) => setTimeout(waits[i]).then(kill)))).flat(),
    )
    afterRound?.()

    const keys = new Map(
      (await listKeys(store)).map(({ id, revokedAt }) => [id, revokedAt ? 'revoked' : 'live']),
    )
    for (const state of ['live', 'revoked'])
      expect(writes.filter((write) => write[state] && keys.get(write[state]) !== state)).toEqual([])
    const ask = clientOf(createApi({ store, model, keyless: {} }))
    const editions = (await ask('GET /v1/tools')).body.tools.map(({ category }) => Number(category))
    expect(editions).toEqual([editions[0], editions[0]])
    expect(editions[0]).toBeGreaterThanOrEqual(
      writes.findLast((write) => 'edition' in write).edition,
    )
    const [{ reports }] = (await ask('GET /v1/feedback')).body.tools
    expect(reports).toBeGreaterThanOrEqual(writes.filter(({ recorded }) => recorded).length)
  }
}

it('loses no acknowledged write to a folder when builders and writers are killed', async () => {
  const folder = folderWith()
  // A killed writer's lock is taken over once it is old, so this saves the wait.
  function ageLocks() {
    for (const path of readdirSync(folder, { recursive: true }))
      if (path.endsWith('.lock')) utimesSync(join(folder, path), 0, 0)
  }
  await losesNothing(folder, createFileStore(folder), ageLocks)
})

describeWith('redis-server', 'over Redis', () => {
  it('loses no acknowledged write when builders and writers are killed', async () => {
    const { url, token, close } = await startUpstash()
    onTestFinished(close)
    await losesNothing({ url, token }, createUpstashStore({ url, token }))
  })
})
