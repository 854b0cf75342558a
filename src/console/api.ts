import { type ErrorCode, ToolsiftError } from '../common/errors.js'
import type { ListedTool, ListReply } from '../schema/replies.js'

/** The page is served at the API's root, wherever that is mounted. */
export const API_URL = location.origin + location.pathname.replace(/\/+$/, '')

const KEY_ITEM = `toolsift-key ${API_URL}`
const PAGE_SIZE = 1000

/** The key lasts as long as the tab. */
export const savedKey = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (key: string) => sessionStorage.setItem(KEY_ITEM, key),
  forget: () => sessionStorage.removeItem(KEY_ITEM),
}

export interface Call {
  /** Default: POST with a body, GET without. */
  method?: 'PUT' | 'DELETE'
  body?: object
  /** The revision of the profile that an edit was made from. */
  revision?: string
  signal?: AbortSignal
}

export async function send(path: string, call: Call = {}): Promise<Response> {
  const { body, method = body ? 'POST' : 'GET', revision, signal } = call
  const key = savedKey.get()
  const response = await fetch(`${API_URL}/v1/${path}`, {
    method,
    headers: {
      ...(body && { 'content-type': 'application/json' }),
      ...(key && { authorization: `Bearer ${key}` }),
      ...(revision && { 'if-match': `"${revision}"` }),
    },
    body: JSON.stringify(body),
    cache: 'no-store',
    signal,
  }).catch((cause: unknown) => {
    throw new ToolsiftError('search_unavailable', 'The server cannot be reached.', { cause })
  })
  if (response.ok) return response

  // A gateway in front of the API has errors of its own shape.
  const reply: { error?: { code: ErrorCode; message: string } } | undefined = await response
    .json()
    .catch(() => undefined)
  throw new ToolsiftError(
    reply?.error?.code ?? 'search_unavailable',
    reply?.error?.message ?? `The server answered ${response.status}.`,
  )
}

export async function ask<Reply>(path: string, call?: Call): Promise<Reply> {
  return (await send(path, call)).json()
}

/** Every tool that the key can see, without schemas. */
export async function listAllTools(signal: AbortSignal): Promise<ListedTool[]> {
  const tools: ListedTool[] = []
  let cursor: string | undefined
  do {
    const query = new URLSearchParams({ limit: String(PAGE_SIZE), ...(cursor && { cursor }) })
    const page = await ask<ListReply>(`tools?${query}`, { signal })
    tools.push(...page.tools)
    cursor = page.nextCursor
  } while (cursor)
  return tools
}
