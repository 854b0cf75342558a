import { createClient } from '../agent/client.js'
import type { SearchService } from '../search/service.js'

/** A deployment or another `toolsift serve`. The key is no flag, since others can read those. */
export function connect(url: string, scopes?: string[]): Pick<SearchService, 'search'> {
  const client = createClient({ url, apiKey: process.env.TOOLSIFT_API_KEY })
  return { search: (request) => client.search(request, scopes && { scopes }) }
}
