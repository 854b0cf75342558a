import { useState } from 'preact/hooks'
import { hasCode } from '../../common/errors.js'
import type { FeedbackReply, FoundTool, SearchReply } from '../../schema/replies.js'
import { ask } from '../api.js'
import { Definition, ToolHeading } from '../catalog/tool.js'
import { useAction } from '../hooks.js'
import { Badge, Disclosure, Failure, LongList } from '../parts.js'
import type { Request } from './request-code.js'

export function Results({ request, reply }: { request: Request; reply: SearchReply }) {
  const { tools, included, hint } = reply
  const scale = Math.max(1, ...tools.map(({ score }) => score))
  return (
    <div class="stack">
      {tools.length === 0 ? (
        <p class="card empty">{hint}</p>
      ) : (
        <ol class="card rows" aria-label="Results">
          {tools.map((tool) => (
            <li key={tool.name} class="result">
              <ToolHeading tool={tool}>
                {tool.prerequisiteOf && <Badge>needed first by {tool.prerequisiteOf}</Badge>}
              </ToolHeading>
              <Score tool={tool} scale={scale} />
              <Disclosure summary="Definition">
                <Definition tool={tool} />
              </Disclosure>
              <Feedback key={JSON.stringify(request)} request={request} tool={tool.name} />
            </li>
          ))}
        </ol>
      )}
      {included.length > 0 && (
        <section class="stack" aria-label="Always included">
          <h2>Always included</h2>
          <LongList class="card rows" items={included}>
            {(tool) => (
              <li key={tool.name}>
                <ToolHeading tool={tool} />
              </li>
            )}
          </LongList>
        </section>
      )}
    </div>
  )
}

function Score({ tool: { score, explain }, scale }: { tool: FoundTool; scale: number }) {
  const parts = Object.entries(explain ?? {}).filter(([part, size]) => part !== 'name' || size > 0)
  return (
    <dl class="score">
      <dt>score</dt>
      <dd>
        <strong>{score.toFixed(2)}</strong>
      </dd>
      {parts.map(([part, size]) => (
        <>
          <dt>{part}</dt>
          <dd>
            <span class="bar">
              <span class={part} style={{ width: `${(100 * Math.max(0, size)) / scale}%` }} />
            </span>
            {size.toFixed(2)}
          </dd>
        </>
      ))}
    </dl>
  )
}

function Feedback({ request, tool }: { request: Request; tool: string }) {
  const [outcome, setOutcome] = useState<string>()
  const { run, error } = useAction()

  async function report() {
    if (outcome) return
    try {
      const { recorded } = await ask<FeedbackReply>('feedback', { body: { ...request, tool } })
      setOutcome(recorded ? 'Noted for the next build' : 'Nothing to learn from this query')
    } catch (failure) {
      if (!hasCode(failure, 'forbidden')) throw failure
      setOutcome('This key lacks the feedback role')
    }
  }

  return (
    <>
      <button
        type="button"
        class="quiet feedback"
        aria-live="polite"
        aria-disabled={outcome !== undefined}
        onClick={() => run(report)}
      >
        {outcome ?? 'This was the right tool'}
      </button>
      <Failure error={error} />
    </>
  )
}
