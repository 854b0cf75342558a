import { randomBytes } from 'node:crypto'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { strToU8, unzipSync, zipSync } from 'fflate'
import { describe, expect, it } from 'vitest'
import { packCatalog, packCheckedCatalog, unpackCatalog } from '../../src/aws/archive.js'
import { LIMITS } from '../../src/common/limits.js'
import { load } from '../catalog/support.js'
import { megabytesIn } from '../deploy/folder.js'
import { folderWith } from '../support/files.js'

const tools = (name) => [{ name, description: `Does ${name}.` }]
const PROJECT = {
  'app/tools/mail.json': tools('send'),
  'app/tools/más/café.yaml': '- { name: brew, description: Brews coffee. }',
  'app/tools/.env': 'TOKEN=secret',
  'app/tools/notes.txt': 'private',
  'app/.env': 'TOKEN=secret',
  'app/credentials.json': { token: 'secret' },
  'app/toolsift.yaml': 'sources:\n  billing: { path: ../specs/billing.json, scopes: [finance] }\n',
  'specs/billing.json': tools('refund'),
}

function project(files = PROJECT) {
  const root = folderWith(files)
  return { catalog: join(root, 'app/tools'), config: join(root, 'app/toolsift.yaml') }
}

const archiveOf = (files, index = { catalog: ['a.json'] }) =>
  zipSync({
    '.toolsift-archive.json': strToU8(JSON.stringify(index)),
    'a.json': strToU8('[]'),
    ...files,
  })

describe('the catalog archive', () => {
  it('holds the catalog, the config and what it refers to, and no stray file', async () => {
    expect(Object.keys(unzipSync(await packCatalog(project())))).toEqual([
      '.toolsift-archive.json',
      'app/tools/mail.json',
      'app/tools/más/café.yaml',
      'app/toolsift.yaml',
      'specs/billing.json',
    ])
  })

  it('unpacks to the same tools', async () => {
    const paths = project()
    const unpacked = await unpackCatalog(await packCatalog(paths), folderWith())
    const { tools } = await load(unpacked)
    expect(tools).toHaveLength(3)
    expect(tools).toEqual((await load(paths)).tools)
  })

  it('keeps a single file’s tools without a source', async () => {
    const catalog = join(project().catalog, 'mail.json')
    const unpacked = await unpackCatalog(await packCatalog({ catalog }), folderWith())
    expect((await load(unpacked)).tools.map(({ name }) => name)).toEqual(['send'])
  })

  it('has the same bytes wherever and whenever the files were saved', async () => {
    expect(await packCatalog(project())).toEqual(await packCatalog(project()))
  })

  it('refuses a config with an absolute path, which would not exist in Lambda', async () => {
    const path = join(folderWith({ 'a.json': tools('a') }), 'a.json')
    const paths = project({ ...PROJECT, 'app/toolsift.yaml': { sources: { a: { path } } } })
    await expect(packCheckedCatalog(paths)).rejects.toThrow(/outside itself\. Use a relative path/)
  })

  it('writes nothing outside its folder', async () => {
    const parent = folderWith()
    for (const name of ['../escaped.json', 'a/../../escaped.json', join(parent, 'escaped.json')]) {
      const archive = archiveOf({ [name]: strToU8('[]') })
      await expect(unpackCatalog(archive, join(parent, 'inner'))).rejects.toThrow(/outside itself/)
      expect(existsSync(join(parent, 'escaped.json'))).toBe(false)
    }
  })

  it('names no catalog outside its folder', async () => {
    const archive = archiveOf({}, { catalog: ['..'] })
    await expect(unpackCatalog(archive, folderWith())).rejects.toThrow(/outside itself/)
  })

  it('is refused before it expands past the limit', async () => {
    // Large enough that it really could inflate to the size that it then declares.
    const archive = Buffer.from(archiveOf({ 'b.json': randomBytes(300_000) }))
    const sizeOfLastEntry = archive.lastIndexOf('PK\x01\x02') + 24
    archive.writeUInt32LE(LIMITS.archiveBytes, sizeOfLastEntry)
    const folder = folderWith()
    await expect(unpackCatalog(archive, folder)).rejects.toThrow(/limit of 256 MB/)
    expect(readdirSync(folder)).toEqual([])
  })

  it('expands no further than the size that it declares', async () => {
    const archive = Buffer.from(archiveOf({ 'b.json': new Uint8Array(5_000_000) }))
    archive.writeUInt32LE(10, archive.lastIndexOf('PK\x01\x02') + 24)
    const folder = folderWith()
    await unpackCatalog(archive, folder).catch(() => {})
    expect(megabytesIn(folder)).toBeLessThan(0.001)
  })

  it.each([
    ['is no zip', strToU8('{"tools": []}')],
    ['was zipped by hand', zipSync({ 'a.json': strToU8('[]') })],
  ])('says how to upload, if it %s', async (_, archive) => {
    await expect(unpackCatalog(archive, folderWith())).rejects.toThrow(/toolsift push/)
  })
})
