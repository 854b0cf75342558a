import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { encodeText } from '../../src/common/bytes.js'
import { createFileStore } from '../../src/index.js'
import { folderWith } from '../support/files.js'
import { HOUR, keepsTheStoreContract, read, times } from './contract.js'

const sourceOf = (name) => JSON.stringify(new URL(`../../src/store/${name}.ts`, import.meta.url))

function inAnotherProcess(code) {
  const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', code], {
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  onTestFinished(() => child.kill())
  return child
}

describe('the file store', () => {
  keepsTheStoreContract(() => createFileStore(join(folderWith(), 'store')))

  it('loses no swap or increment when processes race', async () => {
    const folder = folderWith()
    const racers = await times(3, async () => {
      const racer = inAnotherProcess(`
        import { createFileStore } from ${sourceOf('file-store')}
        const store = createFileStore(${JSON.stringify(folder)})
        console.log('ready')
        for await (const _ of process.stdin);
        for (let wins = 0; wins < 25; ) {
          const before = await store.get('sum')
          if (!(await store.swap('sum', before, Buffer.from(String(Number(before ?? 0) + 1))))) continue
          await store.increment('wins', ${HOUR})
          wins++
        }`)
      await once(racer.stdout, 'data')
      return racer
    })
    for (const racer of racers) racer.stdin.end()
    await Promise.all(racers.map((racer) => once(racer, 'exit')))

    const store = createFileStore(folder)
    expect(await read(store, 'sum')).toBe('75')
    expect(await store.increment('wins', HOUR)).toBe(76)
  })

  it('takes over the lock of a killed writer, and serves the old value meanwhile', async () => {
    const folder = folderWith({ 'record.bin': 'old' })
    const writer = inAnotherProcess(`
      import { underLock } from ${sourceOf('file-store')}
      await underLock(${JSON.stringify(join(folder, 'record.bin'))}, async () => {
        console.log('locked')
        for await (const _ of process.stdin);
      })`)
    await once(writer.stdout, 'data')
    writer.kill('SIGKILL')
    await once(writer, 'exit')
    // Saves waiting for most of the ten seconds that make a lock stale.
    const earlier = new Date(Date.now() - 9000)
    utimesSync(join(folder, 'record.bin.lock'), earlier, earlier)

    const store = createFileStore(folder)
    expect(await read(store, 'record')).toBe('old')
    expect(await store.swap('record', encodeText('old'), encodeText('new'))).toBe(true)
    expect(readdirSync(folder)).toEqual(['record.bin'])
  })

  it('deletes expired cache entries and counters as new ones are written', async () => {
    const folder = folderWith()
    const store = createFileStore(folder)
    const writeRound = (round) =>
      times(100, async (i) => {
        await store.put(`${round}/${i}`, encodeText('vector'), { ttlMs: HOUR })
        await store.increment(`${round}/${i}`, HOUR)
      })
    await writeRound('first')
    vi.setSystemTime(Date.now() + 2 * HOUR)
    await writeRound('second')
    const entries = readdirSync(folder, { recursive: true, withFileTypes: true })
    expect(entries.filter((entry) => entry.isFile())).toHaveLength(200)
  })

  it('names the folder when it cannot be used', async () => {
    const path = join(folderWith({ taken: 'a file' }), 'taken')
    await expect(createFileStore(path).put('key', encodeText('one'))).rejects.toMatchObject({
      code: 'store_unavailable',
      message: expect.stringContaining(path),
    })
  })
})
