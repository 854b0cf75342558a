import type * as z from 'zod'
import { ANONYMOUS, type Caller } from '../access/caller.js'
import type { Degraded } from '../common/errors.js'
import type { Stopwatch } from '../common/reporting.js'
import { UNTIMED } from '../common/reporting.js'
import { validate } from '../common/validate.js'
import type {
  FeedbackReply,
  ListReply,
  LoadReply,
  SearchReply,
  StatusReply,
  WhyReply,
} from '../schema/replies.js'
import {
  type AccessRequest,
  type FeedbackRequest,
  feedbackRequest,
  type ListRequest,
  type LoadRequest,
  listRequest,
  loadRequest,
  type SearchRequest,
  searchRequest,
  type WhyRequest,
  whyRequest,
} from '../schema/requests.js'
import type { Store } from '../store/store.js'
import type { Format } from '../tool/formats.js'
import { listTools, loadTools, statusOf } from './browse.js'
import { takeFeedback } from './feedback.js'
import { createRecentChoices, findTools } from './find-tools.js'
import type { QueryReader } from './read-queries.js'
import type { Served } from './view.js'
import { instructionsOf, type View, type ViewOptions, viewOf } from './view.js'
import { explainTool } from './why.js'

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
  /** Records that a query led to a tool's use. The next build learns from it. */
  feedback(request: FeedbackRequest, caller?: Caller): Promise<FeedbackReply>
}

/** Adds what only the application itself, or an admin's client, may ask. */
export interface ExplainingSearch extends SearchService {
  /** Explains one tool's rank, or the rule that hides it. It reveals hidden tools, so keep it from callers. */
  why(request: WhyRequest, caller?: Caller): Promise<WhyReply>
}

export interface ServiceOptions extends ViewOptions, Omit<QueryReader, 'stopwatch'> {
  served: () => Served | Promise<Served>
  feedbackStore: Store
  /** Who is asking when a call names nobody. Default: a caller with no scopes. */
  defaultCaller?: Caller
}

export function createSearchService(options: ServiceOptions): ExplainingSearch {
  const { served, encoder, onModelError, defaultCaller = ANONYMOUS } = options
  const recent = createRecentChoices()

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
    const degraded: readonly Degraded[] = view.hasFailedCheck
      ? [...current.degraded, 'access_check_failed']
      : current.degraded
    // The reply is in the format that the request named, which the schema's type has forgotten.
    return (await respond(request, { ...current, degraded }, view)) as Reply
  }

  return {
    search(input, caller = defaultCaller, stopwatch = UNTIMED) {
      const request = typeof input === 'string' ? { query: input } : input
      const reader = { encoder, onModelError, stopwatch, recent }
      return answer(
        searchRequest,
        request,
        async (asked, current, view) => {
          const reply = await findTools(asked, current, view, reader)
          const source = reply.tools[0]?.source
          const instructions =
            current.snapshot.instructions &&
            (await instructionsOf(current.snapshot, source, caller, asked, options))
          return instructions ? { ...reply, instructions } : reply
        },
        caller,
        stopwatch,
      )
    },
    why: (input, caller) =>
      answer(
        whyRequest,
        input,
        (request, { snapshot }, view) =>
          explainTool(request, snapshot, view, { encoder, stopwatch: UNTIMED }),
        caller,
      ),
    feedback(input, caller = defaultCaller) {
      const learning = {
        encoder,
        onModelError,
        stopwatch: UNTIMED,
        store: options.feedbackStore,
        caller,
      }
      return answer(
        feedbackRequest,
        input,
        (request, { snapshot }, view) => takeFeedback(request, snapshot, view, learning),
        caller,
      )
    },
    listTools: (input, caller) => answer(listRequest, input ?? {}, listTools, caller),
    loadTools: (input, caller) => answer(loadRequest, input, loadTools, caller),
    status: (caller) =>
      answer(listRequest, {}, (_, current, view) => statusOf(current, view), caller),
  }
}

/** Tells a model why the catalog may lack the tool that it needs. */
export interface CatalogNotice {
  text: string
  /** Whether the missing tools are on their way. */
  isTemporary?: boolean
}
