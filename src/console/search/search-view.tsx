import type { Ref } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { count } from '../../common/reporting.js'
import type { SearchReply, StatusReply } from '../../schema/replies.js'
import { estimateTokens } from '../../tool/formats.js'
import { send } from '../api.js'
import { useLoad } from '../hooks.js'
import { Degradations, Failure, Figure } from '../parts.js'
import type { Session } from '../session.js'
import type { Request } from './request-code.js'
import { RequestPanel } from './request-panel.js'
import { Results } from './results.js'

/** Long enough to skip most keystrokes, since each search counts against the key's rate limit. */
const TYPING_PAUSE_MS = 120

interface Answer {
  request: Request
  reply: SearchReply
  roundTripMs: number
  serverMs?: number
}

interface Props {
  session: Session
  refresh(): void
  box: Ref<HTMLInputElement>
  profile: string
  setProfile(name: string): void
}

export function SearchView({ session, refresh, box, profile: chosen, setProfile }: Props) {
  const { status, profiles } = session
  const [text, setText] = useState('')
  const query = text.trim()
  const profile = profiles.find(({ name }) => name === chosen)
  const answer = useLoad(
    async (signal) => (query ? search({ query, profile: profile?.name }, signal) : undefined),
    [query, profile?.name, profile?.revision, status.snapshot],
  )
  const found = answer.value
  const answeredFrom = found?.reply.snapshot
  useEffect(() => {
    if (answeredFrom && answeredFrom !== status.snapshot) refresh()
  }, [answeredFrom])

  return (
    <>
      <div class="row search-bar">
        <input
          ref={box}
          type="search"
          aria-label="Task"
          aria-keyshortcuts="/"
          placeholder="What does the agent need to do?"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        {profiles.length > 0 && (
          <select
            aria-label="Profile"
            value={profile?.name ?? ''}
            onChange={(event) => setProfile(event.currentTarget.value)}
          >
            <option value="">No profile</option>
            {profiles.map(({ name }) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        )}
      </div>
      <Failure error={answer.error} retry={answer.reload} />
      {!query && (
        <p class="empty">
          Describe a task as an agent would, and see which of {count(status.tools, 'tool')} it gets.
        </p>
      )}
      {query && found && (
        <div class="stack" aria-busy={answer.busy}>
          <Figures answer={found} status={status} />
          <Degradations of={found.reply.degraded} />
          <div class="with-aside">
            <Results request={found.request} reply={found.reply} />
            <RequestPanel request={found.request} />
          </div>
        </div>
      )}
    </>
  )
}

function Figures({ answer, status }: { answer: Answer; status: StatusReply }) {
  const { reply, roundTripMs, serverMs } = answer
  const given = [...reply.tools, ...reply.included]
  const tokens = given.reduce((sum, { definition }) => sum + estimateTokens(definition), 0)
  const saved = Math.max(0, 1 - tokens / Math.max(1, status.tokens))
  return (
    <dl class="card figures">
      <Figure label="Match">
        <strong class={`match ${reply.match}`} role="status">
          {reply.match}
        </strong>
        <small>{count(reply.tools.length, 'tool')} found</small>
      </Figure>
      <Figure label="Latency">
        <strong>{Math.round(roundTripMs)} ms</strong>
        {serverMs !== undefined && <small>{serverMs.toFixed(1)} ms in the server</small>}
      </Figure>
      <Figure label="Tokens saved">
        <strong>{Math.floor(saved * 1000) / 10}%</strong>
        <small>
          about {tokens.toLocaleString('en-US')}, against {status.tokens.toLocaleString('en-US')}{' '}
          for all tools
        </small>
      </Figure>
    </dl>
  )
}

async function search(request: Request, signal: AbortSignal): Promise<Answer> {
  await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS))
  const startedAt = performance.now()
  const response = await send('search', { body: { ...request, explain: true }, signal })
  const reply: SearchReply = await response.json()
  const total = response.headers.get('server-timing')?.match(/\btotal;dur=([\d.]+)/)?.[1]
  const serverMs = total ? Number(total) : undefined
  return { request, reply, roundTripMs: performance.now() - startedAt, serverMs }
}
