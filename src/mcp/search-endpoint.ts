import type { Caller } from '../access/caller.js'
import { instructionsFor } from '../call/search-tool.js'
import type { SearchService } from '../search/service.js'
import { findTools } from './find-tools.js'
import { answerOverHttp } from './http.js'
import type { McpEndpoint } from './server.js'

const HOW_TO_USE = 'It gives the definitions of tools, and does not run them.'

/** `/mcp` on a server that finds tools, and leaves running them to its client. */
export function createSearchEndpoint(search: SearchService, onError: (error: unknown) => void) {
  const endpoint: McpEndpoint = {
    tools: findTools({
      search,
      present: ({ definition, ...about }) => ({ ...about, ...definition }),
      onError,
    }),
    instructions: async (caller) =>
      instructionsFor(HOW_TO_USE, await sourcesSeenBy(search, caller)),
  }
  return (request: Request, caller: Caller | undefined) => answerOverHttp(endpoint, request, caller)
}

/** None in an outage: the client can still connect, and its first search reports the fault. */
export function sourcesSeenBy(search: SearchService, caller?: Caller): Promise<string[]> {
  return search.status(caller).then(
    ({ sources }) => sources.map(({ name }) => name),
    () => [],
  )
}
