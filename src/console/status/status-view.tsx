import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import { count } from '../../common/reporting.js'
import type { BuildReport, SnapshotHistory } from '../../schema/replies.js'
import { Badge, Degradations, Figure, LongList, shortId } from '../parts.js'
import type { Session } from '../session.js'
import { ToolChanges } from './changes.js'
import { RollbackDialog } from './rollback-dialog.js'

type Source = Pick<BuildReport['sources'][0], 'name' | 'tools'> & Partial<BuildReport['sources'][0]>

const when = (time: string) =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })

export function StatusView({ session, refresh }: { session: Session; refresh(): void }) {
  const { status, history, isAdmin } = session
  const report = history?.report
  // Only live sources have a state, and one that is down may have no tools left to be counted by.
  const sources = new Map<string, Source>(
    [...status.sources, ...(report?.sources ?? [])].map((source) => [source.name, source]),
  )
  const downFirst = [...sources.values()].sort(
    (a, b) => Number(b.state === 'down') - Number(a.state === 'down'),
  )

  return (
    <>
      <dl class="card figures wide">
        <Figure label="Snapshot">
          <strong>{shortId(status.snapshot)}</strong>
          <small>toolsift {status.version}</small>
        </Figure>
        <Figure label="Tools">
          <strong>{status.tools.toLocaleString('en-US')}</strong>
          <small>about {count(status.tokens, 'token')}</small>
        </Figure>
        <Figure label="Model">{status.model}</Figure>
      </dl>
      <Degradations of={status.degraded} />
      {sources.size > 0 && (
        <Part title="Sources">
          <LongList class="card rows" items={downFirst}>
            {({ name, tools, state, problem }) => (
              <li key={name} class="row">
                <strong>{name}</strong>
                {state && <Badge tone={state === 'up' ? 'good' : 'bad'}>{state}</Badge>}
                <span class="grow muted">{problem}</span>
                <span class="muted">{count(tools, 'tool')}</span>
              </li>
            )}
          </LongList>
        </Part>
      )}
      {report && (
        <Part title="What this snapshot changed">
          <div class="card padded stack">
            <ToolChanges changes={report} />
            {report.warnings.length > 0 && (
              <LongList class="stack" items={report.warnings}>
                {(warning) => <li class="notice warn">{warning}</li>}
              </LongList>
            )}
          </div>
        </Part>
      )}
      {history ? (
        <Snapshots history={history} refresh={refresh} />
      ) : (
        <p class="notice">
          {isAdmin
            ? 'The snapshots cannot be read just now.'
            : 'Only an admin can see changes and source health, or roll back.'}
        </p>
      )}
    </>
  )
}

function Snapshots({ history, refresh }: { history: SnapshotHistory; refresh(): void }) {
  const { snapshots, heldSince } = history
  const [target, setTarget] = useState<string>()

  function close() {
    setTarget(undefined)
    refresh()
  }

  return (
    <Part title="Snapshots">
      {snapshots.length === 0 ? (
        <p class="notice">This server builds its own catalog. Edit the files to go back.</p>
      ) : (
        <ul class="card rows">
          {snapshots.map(({ id, tools, publishedAt, current }) => (
            <li key={id} class="row">
              <span class="tool">
                <code class="name">{shortId(id)}</code>
                <span class="muted">
                  {when(publishedAt)} · {count(tools, 'tool')}
                </span>
              </span>
              {current ? (
                <Badge tone="good">current</Badge>
              ) : (
                <button type="button" onClick={() => setTarget(id)}>
                  Roll back…
                </button>
              )}
            </li>
          ))}
        </ul>
      )}
      {heldSince && (
        <p class="muted">Catalogs uploaded before {when(heldSince)} will not be published.</p>
      )}
      {target && <RollbackDialog to={target} onClose={close} />}
    </Part>
  )
}

function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="stack part" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  )
}
