import { createApi, createKey, createMemoryStore, publishCatalog } from '../../src/index.js'
import { model, OFFICE_TOOLS } from './search.js'

export const SECOND = 1000
export const HOUR = 3600 * SECOND

/** Sends JSON to an app, and gives the status, headers and parsed body. */
export function clientOf(app, key) {
  return async (route, body, headers = {}) => {
    const [method, path] = route.split(' ')
    const response = await app.request(path, {
      method,
      body: typeof body === 'object' ? JSON.stringify(body) : body,
      headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
    })
    return { status: response.status, headers: response.headers, body: await response.json() }
  }
}

/** A published catalog and an API that follows it, on a clock that the test moves. */
export async function deployment({
  store = createMemoryStore(),
  tools = OFFICE_TOOLS,
  config,
  ...options
} = {}) {
  const clock = { time: 0 }
  const errors = []
  const publish = (next, more) => publishCatalog({ tools: next, config, store, model, ...more })
  const first = await publish(tools)
  const instance = (more) =>
    createApi({
      store,
      embedder: model,
      now: () => clock.time,
      onError: (error) => errors.push(error),
      ...options,
      ...more,
    })
  const app = instance()
  const pass = (ms) => {
    clock.time += ms
  }
  async function keyFor(grant) {
    const { key, id } = await createKey(store, grant)
    pass(10 * SECOND)
    return Object.assign(clientOf(app, key), { key, id })
  }
  return { store, app, instance, first, publish, pass, keyFor, errors }
}
