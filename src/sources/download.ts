import { LIMITS } from '../common/limits.js'
import type { UrlAddress } from './resolve.js'

const MOST_REDIRECTS = 5

const NEWLINE = 10

/** Like `fetch`, but reading the body fails once it passes a limit, by default a catalog file's. */
export async function limitedFetch(
  url: string | URL | Request,
  init?: RequestInit,
  limit: number = LIMITS.catalogFileBytes,
): Promise<Response> {
  const response = await fetch(url, init)
  if (!response.body) return response
  const isStream = isEventStream(response)
  let bytes = 0
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      // A session's stream may rightly carry any amount, so there the limit is on a line.
      bytes = isStream && chunk.includes(NEWLINE) ? 0 : bytes + chunk.length
      if (bytes <= limit) return controller.enqueue(chunk)
      throw new Error(`the reply is larger than the limit of ${limit / 2 ** 20} MB`)
    },
  })
  return new Response(response.body.pipeThrough(counter), response)
}

/** Fetches a file. `fetch` itself would carry a header such as `X-Api-Key` to any other origin. */
export async function download(address: UrlAddress, signal: AbortSignal): Promise<Uint8Array> {
  let url = new URL(address.url)
  const { origin } = url
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const headers = url.origin === origin ? address.headers : undefined
    const response = await limitedFetch(url, { headers, signal, redirect: 'manual' })
    const isStream = isEventStream(response)
    if (response.ok && !isStream) return new Uint8Array(await response.arrayBuffer())

    await response.body?.cancel()
    const location = response.headers.get('location')
    if (isStream) throw new Error('it is an event stream, not a file')
    if (!location || response.status >= 400) throw new Error(`it answered HTTP ${response.status}`)
    url = new URL(location, url)
  }
  throw new Error(`it redirected more than ${MOST_REDIRECTS} times`)
}

function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get('content-type') ?? '')
}
