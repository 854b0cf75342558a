import { Hono } from 'hono'
import type { FeedbackRequest, LoadRequest, SearchRequest } from '../search/request.js'
import type { SearchService } from '../search/service.js'
import { type AppEnv, needsRole } from './context.js'
import { readBody, readListQuery } from './read-request.js'

/** The routes that agents use. Each answers from what its caller may see. */
export function searchRoutes(search: SearchService): Hono<AppEnv> {
  return new Hono<AppEnv>()
    .post('/search', async (c) => {
      const request = await readBody<SearchRequest>(c)
      const reply = await search.search(request, c.get('caller'), c.get('stopwatch'))
      const { match, snapshot, degraded, tools } = reply
      c.set('outcome', {
        snapshot,
        match,
        tools: tools.map(({ name }) => name),
        degraded,
        query: request.query,
      })
      return c.json(reply)
    })
    .post('/tools/load', async (c) => {
      const reply = await search.loadTools(await readBody<LoadRequest>(c), c.get('caller'))
      const { snapshot, degraded, tools } = reply
      c.set('outcome', { snapshot, tools: tools.map(({ name }) => name), degraded })
      return c.json(reply)
    })
    .post('/feedback', needsRole('feedback'), async (c) =>
      c.json(await search.feedback(await readBody<FeedbackRequest>(c), c.get('caller'))),
    )
    .get('/tools', async (c) => c.json(await search.listTools(readListQuery(c), c.get('caller'))))
    .get('/status', async (c) => c.json(await search.status(c.get('caller'))))
}
