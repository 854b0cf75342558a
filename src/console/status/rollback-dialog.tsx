import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { widensAccess } from '../../access/changes.js'
import type { AccessChanges, Rollback } from '../../schema/replies.js'
import type { RollbackOptions } from '../../schema/requests.js'
import { ask } from '../api.js'
import { useAction, useLoad } from '../hooks.js'
import { Failure, Pending, shortId, Tick } from '../parts.js'
import { Lists, ToolChanges } from './changes.js'

/** Shows what serving another snapshot would change, and only then does it. */
export function RollbackDialog({ to, onClose }: { to: string; onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => dialog.current!.showModal(), [])
  const rollback = (options: RollbackOptions) =>
    ask<Rollback>('snapshots/rollback', { body: { to, ...options } })
  const preview = useLoad(() => rollback({ dryRun: true }), [to])
  const [refused, setRefused] = useState<Rollback>()
  const [allowWider, setAllowWider] = useState(false)
  const { run, error } = useAction()
  const plan = refused ?? preview.value
  const widens = refused !== undefined || (plan !== undefined && widensAccess(plan.access))

  async function apply() {
    const outcome = await rollback({ allowWider })
    if (outcome.applied) dialog.current!.close()
    else setRefused(outcome)
  }

  return (
    <dialog ref={dialog} class="card padded" aria-labelledby="rollback-title" onClose={onClose}>
      <div class="stack">
        <h2 id="rollback-title">
          Serve <code>{shortId(to)}</code>?
        </h2>
        {plan ? (
          <>
            <ToolChanges changes={plan} />
            <Lists lists={accessLists(plan.access)} />
          </>
        ) : (
          <Pending of={preview} />
        )}
        <p class="muted">Scheduled builds then wait for the next build or upload.</p>
        {widens && (
          <p class="notice warn">
            <Tick checked={allowWider} onChange={setAllowWider}>
              Go ahead, though some callers may gain access
            </Tick>
          </p>
        )}
        <Failure error={error} />
        <div class="row">
          <button type="button" onClick={() => dialog.current!.close()}>
            Cancel
          </button>
          <button
            type="button"
            class="primary"
            disabled={!plan || (widens && !allowWider)}
            onClick={() => run(apply)}
          >
            Roll back
          </button>
        </div>
      </div>
    </dialog>
  )
}

function accessLists({ widened, narrowed, profiles }: AccessChanges): [string, string[]][] {
  const inWords = (changes: typeof widened) =>
    changes.map(({ tool, change }) => `${tool} ${change}`)
  return [
    ['Wider access', inWords(widened)],
    ['Narrower access', inWords(narrowed)],
    ...profiles.flatMap(({ profile, gains, losses }): [string, string[]][] => [
      [`${profile} gains`, gains],
      [`${profile} loses`, losses],
    ]),
  ]
}
