import type { Context } from 'hono'
import type * as z from 'zod'
import type { Caller, Role } from '../access/caller.js'
import { ANONYMOUS, hasRole } from '../access/caller.js'
import { eventOf } from '../common/audit.js'
import type { JsonObject } from '../common/json.js'
import type { Gateway } from '../mcp/gateway.js'
import type { LoadReply, NamedProfile, Reply, ReplyName, SearchReply } from '../schema/replies.js'
import type { LoadRequest, SearchRequest } from '../schema/requests.js'
import {
  callRequest,
  feedbackRequest,
  loadRequest,
  profileSchema,
  rollbackRequest,
  searchRequest,
  whyRequest,
} from '../schema/requests.js'
import type { ExplainingSearch, SearchService } from '../search/service.js'
import type { Admin } from '../state/admin.js'
import { noSuchProfile } from '../state/profiles.js'
import type { AppEnv } from './observe.js'
import { readBody, readListQuery } from './read-request.js'

/** A route, described once. The app, its role check and `/openapi.json` all come from this. */
export interface Route<Backend, Name extends ReplyName = ReplyName> {
  id: string
  method: 'GET' | 'POST' | 'PUT' | 'DELETE'
  path: string
  summary: string
  /** Default: `search`. */
  role?: Role
  /** The schema of the body. The backend checks it, since the library must too. */
  body?: z.ZodType
  /** What else it reads: the query of a list, or the revision in `If-Match`. */
  reads?: 'list' | 'revision'
  reply: Name
  answer(c: Context<AppEnv>, backend: Backend, caller: Caller | undefined): Promise<Reply<Name>>
}

/** A route whose `answer` gives the reply that it names. */
type CheckedRoute<Backend> = { [Name in ReplyName]: Route<Backend, Name> }[ReplyName]

/** The routes that agents use. Each answers from what its caller may see. */
export const SEARCH_ROUTES: CheckedRoute<{ search: SearchService }>[] = [
  {
    id: 'search',
    method: 'POST',
    path: '/v1/search',
    summary: 'Find the tools for a task',
    body: searchRequest,
    reply: 'search',
    async answer(c, { search }, caller) {
      c.set('outcome', { action: 'search' })
      const request = await readBody<SearchRequest>(c)
      return logged(c, await search.search(request, caller, c.get('stopwatch')), request.query)
    },
  },
  {
    id: 'listTools',
    method: 'GET',
    path: '/v1/tools',
    summary: 'Page through the tools',
    reads: 'list',
    reply: 'list',
    answer: (c, { search }, caller) => search.listTools(readListQuery(c), caller),
  },
  {
    id: 'loadTools',
    method: 'POST',
    path: '/v1/tools/load',
    summary: 'Get tools by name',
    body: loadRequest,
    reply: 'load',
    async answer(c, { search }, caller) {
      c.set('outcome', { action: 'load' })
      return logged(c, await search.loadTools(await readBody<LoadRequest>(c), caller))
    },
  },
  {
    id: 'status',
    method: 'GET',
    path: '/v1/status',
    summary: 'Describe what is being served',
    reply: 'status',
    answer: (_, { search }, caller) => search.status(caller),
  },
  {
    id: 'sendFeedback',
    method: 'POST',
    path: '/v1/feedback',
    summary: 'Report that a query led to a tool',
    role: 'feedback',
    body: feedbackRequest,
    reply: 'feedback',
    answer: async (c, { search }, caller) => search.feedback(await readBody(c), caller),
  },
]

/** The routes of a server that runs tools. */
export const CALL_ROUTES: CheckedRoute<{ gateway: Gateway }>[] = [
  {
    id: 'callTool',
    method: 'POST',
    path: '/v1/tools/call',
    summary: 'Run a tool',
    body: callRequest,
    reply: 'call',
    async answer(c, { gateway }, caller = ANONYMOUS) {
      c.set('outcome', { action: 'call' })
      // A server that only searches never loads this.
      const { parseExactly } = await import('../common/large-integers.js')
      const request = await readBody<JsonObject>(c, parseExactly)
      c.set('outcome', { action: 'call', tool: String(request.name) })
      return gateway.callTool(request, caller, (event) => c.set('outcome', event), c.req.raw.signal)
    },
  },
  {
    id: 'listRunnable',
    method: 'GET',
    path: '/v1/tools/call',
    summary: 'List the sources whose tools can be run here',
    reply: 'runnable',
    answer: async (_, { gateway }, caller = ANONYMOUS) => ({
      sources: await gateway.runnableSources(caller),
    }),
  },
]

/** Anyone may learn the profiles' names. The rest is for admins, and can name any tool. */
export const ADMIN_ROUTES: CheckedRoute<{ admin: Admin; search: ExplainingSearch }>[] = [
  {
    id: 'listProfiles',
    method: 'GET',
    path: '/v1/profiles',
    summary: 'List the profiles',
    reply: 'profiles',
    async answer(_, { admin }, caller = ANONYMOUS) {
      const isAdmin = hasRole(caller, 'admin')
      const profiles = await admin.profiles({ fresh: isAdmin })
      // A profile's rules and description may name tools that this caller cannot see.
      return { profiles: isAdmin ? profiles : profiles.map(({ name }) => ({ name })) }
    },
  },
  {
    id: 'getProfile',
    method: 'GET',
    path: '/v1/profiles/:name',
    summary: 'Get a profile',
    role: 'admin',
    reply: 'profile',
    async answer(c, { admin }) {
      const found = (await admin.profiles({ fresh: true })).find(({ name }) => name === nameIn(c))
      if (!found) throw noSuchProfile(nameIn(c))
      return withEtag(c, found)
    },
  },
  {
    id: 'saveProfile',
    method: 'PUT',
    path: '/v1/profiles/:name',
    summary: 'Create or replace a profile',
    role: 'admin',
    body: profileSchema,
    reads: 'revision',
    reply: 'profile',
    async answer(c, { admin }) {
      if (!revisionIn(c)) c.status(201)
      return withEtag(c, await admin.saveProfile(nameIn(c), await readBody(c), revisionIn(c)))
    },
  },
  {
    id: 'deleteProfile',
    method: 'DELETE',
    path: '/v1/profiles/:name',
    summary: 'Delete a profile',
    role: 'admin',
    reads: 'revision',
    reply: 'deleted',
    answer: (c, { admin }) => admin.deleteProfile(nameIn(c), revisionIn(c)),
  },
  {
    id: 'why',
    method: 'POST',
    path: '/v1/why',
    summary: 'Explain one tool’s rank, or what hides it',
    role: 'admin',
    body: whyRequest,
    reply: 'why',
    answer: async (c, { search }, caller) => search.why(await readBody(c), caller),
  },
  {
    id: 'lint',
    method: 'GET',
    path: '/v1/lint',
    summary: 'Find faults in the catalog',
    role: 'admin',
    reply: 'lint',
    answer: async (_, { admin }) => ({ findings: await admin.lint() }),
  },
  {
    id: 'listFeedback',
    method: 'GET',
    path: '/v1/feedback',
    summary: 'Count each tool’s reports',
    role: 'admin',
    reply: 'feedbackList',
    answer: async (_, { admin }) => ({ tools: await admin.feedback() }),
  },
  {
    id: 'resetFeedback',
    method: 'DELETE',
    path: '/v1/feedback',
    summary: 'Forget all feedback',
    role: 'admin',
    reply: 'deleted',
    answer: (_, { admin }) => admin.forgetFeedback(),
  },
  {
    id: 'resetToolFeedback',
    method: 'DELETE',
    path: '/v1/feedback/:tool',
    summary: 'Forget one tool’s feedback',
    role: 'admin',
    reply: 'deleted',
    answer: (c, { admin }) => admin.forgetFeedback(c.req.param('tool')),
  },
  {
    id: 'listSnapshots',
    method: 'GET',
    path: '/v1/snapshots',
    summary: 'List the kept snapshots, with the last build’s report',
    role: 'admin',
    reply: 'history',
    answer: (_, { admin }) => admin.history(),
  },
  {
    id: 'rollback',
    method: 'POST',
    path: '/v1/snapshots/rollback',
    summary: 'Serve an earlier snapshot',
    role: 'admin',
    body: rollbackRequest,
    reply: 'rollback',
    answer: async (c, { admin }) => admin.rollback(await readBody(c)),
  },
]

const nameIn = (c: Context) => c.req.param('name')!
const revisionIn = (c: Context) => c.req.header('if-match')?.replace(/^(W\/)?"|"$/g, '')

function withEtag(c: Context, profile: NamedProfile): NamedProfile {
  c.header('ETag', `"${profile.revision}"`)
  return profile
}

/** Adds what a reply holds to the request's log entry. */
function logged<Answer extends SearchReply | LoadReply>(
  c: Context<AppEnv>,
  reply: Answer,
  query?: string | string[],
): Answer {
  c.set('outcome', eventOf(reply, query))
  return reply
}
