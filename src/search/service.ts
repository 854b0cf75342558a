import type * as z from 'zod'
import { type Caller, NOBODY } from '../access/caller.js'
import { validate } from '../common/validate.js'
import type { Format } from '../tool/formats.js'
import { listTools, loadTools, statusOf } from './browse.js'
import { findTools } from './find-tools.js'
import type { Reading } from './read-queries.js'
import type { ListReply, LoadReply, SearchReply, StatusReply } from './reply.js'
import {
  type AccessRequest,
  type ListRequest,
  type LoadRequest,
  listRequest,
  loadRequest,
  type SearchRequest,
  searchRequest,
} from './request.js'
import type { Served } from './served.js'
import { type Stopwatch, UNTIMED } from './stopwatch.js'
import { type View, type ViewOptions, viewOf } from './view.js'

/** What every interface calls. Requests and replies are those of the HTTP API. */
export interface SearchService {
  /** Finds the tools that a task needs. A bare string is short for `{ query }`. */
  search<F extends Format = 'mcp'>(
    request: SearchRequest<F> | string,
    caller?: Caller,
    stopwatch?: Stopwatch,
  ): Promise<SearchReply<F>>
  /** Pages through the tools, in the order of their names. */
  listTools<F extends Format = 'mcp'>(
    request?: ListRequest<F>,
    caller?: Caller,
  ): Promise<ListReply<F>>
  /** Gives tools by name. */
  loadTools<F extends Format = 'mcp'>(
    request: LoadRequest<F>,
    caller?: Caller,
  ): Promise<LoadReply<F>>
  status(caller?: Caller): Promise<StatusReply>
}

export interface ServiceOptions extends ViewOptions, Omit<Reading, 'stopwatch'> {
  served: () => Served | Promise<Served>
  /** Who is asking when a call names nobody. Default: a caller with no scopes. */
  defaultCaller?: Caller
}

export function createSearchService(options: ServiceOptions): SearchService {
  const { served, encode, onModelError, defaultCaller = NOBODY } = options

  async function answer<Reply, Request extends AccessRequest>(
    schema: z.ZodType<Request>,
    input: unknown,
    respond: (request: Request, served: Served, view: View) => unknown,
    caller = defaultCaller,
    stopwatch = UNTIMED,
  ): Promise<Reply> {
    const request = validate(schema, input, 'invalid_request')
    const current = await stopwatch('snapshot', served)
    const view = await stopwatch('access', () => viewOf(current.snapshot, caller, request, options))
    // The reply is in the format that the request named, which the schema's type has forgotten.
    return (await respond(request, current, view)) as Reply
  }

  return {
    search(input, caller, stopwatch = UNTIMED) {
      const request = typeof input === 'string' ? { query: input } : input
      const reading = { encode, onModelError, stopwatch }
      return answer(
        searchRequest,
        request,
        (...asked) => findTools(...asked, reading),
        caller,
        stopwatch,
      )
    },
    listTools: (input, caller) => answer(listRequest, input ?? {}, listTools, caller),
    loadTools: (input, caller) => answer(loadRequest, input, loadTools, caller),
    status: (caller) =>
      answer(listRequest, {}, (_, current, view) => statusOf(current, view), caller),
  }
}
