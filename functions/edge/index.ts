import { waitUntil } from 'cloudflare:workers'
import { messageOf } from '../../src/common/errors.js'
import { decodeTokenTable } from '../../src/embedding/token-table.js'
import { type Api, createApi } from '../../src/library/api.js'
import { provideKernel } from '../../src/ranking/scanner.js'
import { createTableEncoder } from '../../src/search/table-encoder.js'
import { createUpstashStore } from '../../src/store/upstash-store.js'
import * as hooks from './hooks.js'
import { keptAlive } from './kept-alive.js'
import kernel from './scan.wasm'
import { readSettings } from './settings.js'
import tableFile from './token-table.bin'

provideKernel(kernel)
const table = decodeTokenTable(tableFile)
let api: Api | undefined

function openApi(env: unknown): Api {
  const { upstash, jwt, logQueries } = readSettings(env)
  return createApi({
    ...hooks,
    store: keptAlive(createUpstashStore(upstash), waitUntil),
    embedder: {
      id: table.model,
      embed: () => Promise.reject(new Error('A Worker runs no model.')),
    },
    encoder: createTableEncoder(table),
    jwt,
    logQueries,
    onRequest: (entry) => console.log(entry),
  })
}

export default {
  async fetch(request: Request, env: unknown): Promise<Response> {
    try {
      api ??= openApi(env)
    } catch (error) {
      console.error(messageOf(error))
      const body = { error: { code: 'store_unavailable', message: messageOf(error) } }
      return Response.json(body, { status: 503 })
    }
    const answer = Promise.resolve(api.fetch(request))
    // Other requests may wait for what this one starts, so it must finish even if its client leaves.
    waitUntil(answer)
    return answer
  },
}
