import { setTimeout } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { deployCatalog } from '../../src/aws/deployment.js'
import { decodeJson, encodeJson } from '../../src/common/bytes.js'
import { createMemoryStore, createToolSearch, publishCatalog } from '../../src/index.js'
import { publishUpload } from '../../src/publish.js'
import { model, namesOf } from '../support/search.js'

/** A stack that has deployed the catalog `a`. Each catalog has one tool, of its own name. */
async function stack() {
  const store = createMemoryStore()
  const catalogOf = (name) => ({
    tools: [{ name: name === 'typo' ? '' : name }],
    config: name === 'configured' ? {} : undefined,
  })
  const uploads = { current: undefined, previous: undefined }
  const upload = async (archive) => {
    await setTimeout(2)
    uploads.current = { archive, uploadedAt: new Date() }
    await setTimeout(2)
  }
  const bucket = {
    upload,
    download: async (name) => (name ? { archive: encodeJson(name) } : uploads.current),
    setAside: async () => Object.assign(uploads, { previous: uploads.current }),
    restore: () => upload(uploads.previous.archive),
  }
  const build = ({ archive, uploadedAt } = uploads.current) =>
    publishUpload({
      store,
      model,
      download: async () => ({ ...catalogOf(decodeJson(archive)), uploadedAt }),
    })
  async function deploy(from, to, status = 'UPDATE_IN_PROGRESS', changes = {}) {
    const event = {
      RequestType: from ? 'Update' : 'Create',
      RequestId: crypto.randomUUID(),
      OldResourceProperties: { archive: from },
      ResourceProperties: { archive: to },
    }
    const aws = async () => new Response(`<StackStatus>${status}</StackStatus>`)
    await setTimeout(2)
    await deployCatalog(event, { aws, store, build, bucket: { ...bucket, ...changes } })
  }
  await deploy(undefined, 'a')
  return {
    deploy,
    rollBack: (from) => deploy(from, 'a', 'UPDATE_ROLLBACK_IN_PROGRESS'),
    push: (name) => upload(encodeJson(name)).then(() => build().catch(() => {})),
    hold: (name) => publishCatalog({ store, model, ...catalogOf(name) }),
    /** After the build that the bucket's event starts. */
    async served() {
      await build().catch(() => {})
      return namesOf(await (await createToolSearch({ store, model })).listTools())
    },
  }
}

const fails = (work) => expect(work).rejects.toThrow()

it.each([
  ['a deployment that added a config', 'a', (it) => it.deploy('a', 'configured'), 'configured'],
  ['a push that never built', 'a', (it) => it.push('typo').then(() => it.deploy('a', 'b')), 'b'],
  ['a typo', 'pushed', (it) => it.push('pushed').then(() => fails(it.deploy('a', 'typo'))), 'typo'],
  [
    'a push during the deployment',
    'pushed',
    (it) => it.deploy('a', 'b').then(() => it.push('pushed')),
    'b',
  ],
  [
    'a bucket that failed after the publish',
    'held',
    (it) =>
      it
        .hold('held')
        .then(() =>
          fails(
            it.deploy('a', 'b', undefined, { setAside: () => Promise.reject(new Error('S3')) }),
          ),
        ),
    'b',
  ],
  [
    'a second try that failed before it began',
    'pushed',
    (it) =>
      it
        .deploy('a', 'b')
        .then(() => it.rollBack('b'))
        .then(() => it.push('pushed')),
    'b',
  ],
])('a rollback after %s leaves "%s" serving', async (_, served, happen, failed) => {
  const deployed = await stack()
  await happen(deployed)
  await deployed.rollBack(failed)
  expect(await deployed.served()).toEqual([served])
})
