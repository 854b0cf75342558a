import type * as z from 'zod'
import { type AccessHooks, type Caller, NOBODY } from '../access/caller.js'
import { validate } from '../common/validate.js'
import type { Format } from '../tool/formats.js'
import { listTools, loadTools, statusOf } from './browse.js'
import { findTools } from './find-tools.js'
import type { QueryEncoder } from './query-encoder.js'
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
import { type View, viewOf } from './view.js'

/** What every interface calls. Requests and replies are those of the HTTP API. */
export interface SearchService {
  /** Finds the tools that a task needs. A bare string is short for `{ query }`. */
  search<F extends Format = 'mcp'>(
    request: SearchRequest<F> | string,
    caller?: Caller,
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

export interface ServiceOptions extends AccessHooks {
  served: () => Served | Promise<Served>
  encode: QueryEncoder
  /** Who is asking when a call names nobody. Default: a caller with no scopes. */
  defaultCaller?: Caller
}

export function createSearchService({
  served,
  encode,
  defaultCaller = NOBODY,
  canAccess,
  providers,
}: ServiceOptions): SearchService {
  async function answer<Reply, Request extends AccessRequest>(
    schema: z.ZodType<Request>,
    input: unknown,
    caller: Caller = defaultCaller,
    respond: (request: Request, served: Served, view: View) => unknown,
  ): Promise<Reply> {
    const request = validate(schema, input, 'invalid_request')
    const current = await served()
    const view = await viewOf(current, caller, request, { canAccess, providers })
    // The reply is in the format that the request named, which the schema's type has forgotten.
    return (await respond(request, current, view)) as Reply
  }

  return {
    search: (input, caller) =>
      answer(
        searchRequest,
        typeof input === 'string' ? { query: input } : input,
        caller,
        (...asked) => findTools(...asked, encode),
      ),
    listTools: (input, caller) => answer(listRequest, input ?? {}, caller, listTools),
    loadTools: (input, caller) => answer(loadRequest, input, caller, loadTools),
    status: (caller) =>
      answer(listRequest, {}, caller, (_, current, view) => statusOf(current, view)),
  }
}
