import type { CallPathOptions, ToolCall } from '../call/call-path.js'
import { ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { RunnableSearchOptions, ToolboxSearch } from './runnable-search.js'

export interface ToolboxOptions<Services>
  extends RunnableSearchOptions<NoInfer<Services>>,
    Pick<CallPathOptions<NoInfer<Services>, string>, 'middleware' | 'timeoutMs'> {
  /** Must hold `tools` too. Default: no search, and the model is given every tool. */
  search?: ToolboxSearch
  /** What tools get as `services`. Default: an empty object. */
  services?: Services
  /** `up-front` also loads tools for the user's message before the model is called. Default: `on-demand`. */
  find?: 'on-demand' | 'up-front'
  /** With this many tools or fewer, all are given and there is no search. 0 is off. Default: 8. */
  bypass?: number
  /** Past this many, the loaded tool that has gone longest unused gives way. Default: 64. */
  maxLoaded?: number
  /** A longer result is cut, with a notice. Default: 50,000. */
  maxResultCharacters?: number
  /** Tells the search which query led to a tool's use, which sends it the query. Default: false. */
  feedback?: boolean
  /** Hears of each error that the model is not shown. Default: `console.error`. */
  onError?: (error: unknown, call?: ToolCall) => void
}

/** A wrong option would otherwise show up later, as a search that seems to be down. */
export function checkOptions<Services>(options: ToolboxOptions<Services>): void {
  const { tools, upstream, search, profile, caller, find, limit = 1, maxLoaded = 1 } = options
  const must = (holds: unknown, message: string) => {
    if (!holds) throw new ToolsiftError('invalid_request', message)
  }
  must(tools || upstream, 'A toolbox needs tools or upstream, or it can run nothing.')
  must(
    search || !(upstream || profile || caller?.profile),
    'A toolbox with upstream or a profile needs a search.',
  )
  must(!(search instanceof Promise), 'search is a promise. Await it first.')
  must([undefined, 'on-demand', 'up-front'].includes(find), 'find must be on-demand or up-front.')
  must(maxLoaded >= 1, 'maxLoaded must be 1 or more.')
  must(
    Number.isInteger(limit) && limit >= 1 && limit <= LIMITS.results,
    `limit must be a whole number from 1 to ${LIMITS.results}.`,
  )
}
