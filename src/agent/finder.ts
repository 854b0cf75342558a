import { createCallPath } from '../call/call-path.js'
import type { RunnableTool } from '../call/runnable.js'
import { type Found, foundOf, OUTAGE, queriesIn, SEARCH_TOOL } from '../call/search-tool.js'
import { ToolError } from '../call/tool-error.js'
import { LIMITS } from '../common/limits.js'
import type { ToolSpec } from '../tool/formats.js'
import type { ToolSupply } from './tool-supply.js'

interface FinderOptions extends Pick<ToolSupply<unknown>, 'find' | 'feedback'> {
  onError: (error: unknown) => void
}

/** Far more than a search embeds, and far less than a request may hold. */
const TEXT_CHARACTERS = 8000

/** Both ways to find tools, and the feedback on what they found. */
export function createFinder({ find, feedback, onError }: FinderOptions) {
  const foundBy = new Map<string, string>()

  async function search(texts: readonly string[], context?: string): Promise<Found> {
    const queries = texts.map(shorten)
    const query = queries.length > 1 ? queries : queries[0]!
    const found = foundOf(await find(query, context && shorten(context)))
    // A list is reported as one text, in which the search finds the step that was about the tool.
    if (feedback) for (const { name } of found.tools) foundBy.set(name, queries.join('. '))
    return found
  }

  const searchTool = (context: string | undefined): RunnableTool => ({
    ...SEARCH_TOOL,
    originalName: SEARCH_TOOL.name,
    validate({ query }) {
      const queries = queriesIn(query)
      const usable = queries.every((text) => typeof text === 'string' && text.trim())
      return usable && queries.length > 0 && queries.length <= LIMITS.queries
        ? { input: queries }
        : { faults: [`query: Give text, or a list of 1 to ${LIMITS.queries} texts.`] }
    },
    run: (queries: string[]) =>
      search(queries, context).catch((error) => {
        onError(error)
        throw new ToolError(OUTAGE)
      }),
  })

  return {
    /** `search_tools`, with the user's message blended in. It passes no middleware. */
    pathFor: (context: string | undefined) =>
      createCallPath({
        find: () => searchTool(context),
        serialise: (found) => found as Found,
        services: {},
        onError,
      }),
    /** In an outage the model starts without, and `search_tools` will say why. */
    route: (message: string): Promise<ToolSpec[]> =>
      search([message]).then(
        ({ tools }) => tools,
        (error) => {
          onError(error)
          return []
        },
      ),
    /** Reports a tool's first use after a search. Nothing waits for it. */
    used(tool: string): void {
      const query = foundBy.get(tool)
      if (query === undefined) return
      foundBy.delete(tool)
      Promise.resolve()
        .then(() => feedback?.(query, tool))
        .catch(onError)
    },
  }
}

/** A long message has its request at the start or the end, around something pasted. */
function shorten(text: string): string {
  if (text.length <= TEXT_CHARACTERS) return text
  return `${text.slice(0, TEXT_CHARACTERS / 2)} ${text.slice(-TEXT_CHARACTERS / 2)}`
}
