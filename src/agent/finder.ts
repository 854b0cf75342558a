import { createCallPath } from '../call/call-path.js'
import type { RunnableTool } from '../call/runnable.js'
import type { Found } from '../call/search-tool.js'
import { foundOf, outage, readQuery, readSource, SEARCH_TOOL } from '../call/search-tool.js'
import type { ToolSpec } from '../tool/formats.js'
import type { Resolver } from './resolver.js'

interface FinderOptions extends Pick<Resolver<unknown>, 'find' | 'feedback'> {
  onError: (error: unknown) => void
}

/** Far more than a search embeds, and far less than a request may hold. */
const TEXT_CHARACTERS = 8000

/** Both ways to find tools, and the feedback on what they found. */
export function createFinder({ find, feedback, onError }: FinderOptions) {
  const foundBy = new Map<string, string>()

  async function search(
    texts: string | string[],
    context?: string,
    source?: string,
  ): Promise<Found> {
    const queries = [texts].flat().map(shorten)
    const query = queries.length > 1 ? queries : queries[0]!
    const found = foundOf(await find(query, context && shorten(context), source))
    // A list is reported as one text, in which the search finds the step that was about the tool.
    if (feedback) for (const { name } of found.tools) foundBy.set(name, queries.join('. '))
    return found
  }

  const searchTool = (context: string | undefined): RunnableTool => ({
    ...SEARCH_TOOL,
    originalName: SEARCH_TOOL.name,
    validate: ({ query, source }) => ({ input: [readQuery(query), readSource(source)] }),
    run: ([query, source]: [string | string[], string?]) =>
      search(query, context, source).catch((error) => Promise.reject(outage(error, onError))),
  })

  return {
    /** `search_tools`, with the user's message blended in. Middleware does not see it. */
    pathFor: (context: string | undefined) =>
      createCallPath({
        find: () => searchTool(context),
        serialise: (found) => found as Found,
        services: {},
        onError,
      }),
    /** In an outage the model starts without, and `search_tools` will say why. */
    route: (message: string): Promise<ToolSpec[]> =>
      search(message).then(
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
