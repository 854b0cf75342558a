import { useState } from 'preact/hooks'
import type { Finding, ListedTool, LoadReply } from '../../schema/replies.js'
import { ask } from '../api.js'
import { type Loaded, useLoad } from '../hooks.js'
import { Badge, Disclosure, Failure, Pending, Tick } from '../parts.js'
import type { Session } from '../session.js'
import { Definition, ToolHeading } from './tool.js'
import { ToolBrowser } from './tool-browser.js'

/** Lint compares every pair of tools while searches wait, so a larger catalog's is asked for. */
const MOST_TOOLS_LINTED_UNASKED = 2000
const TONES = { error: 'bad', advice: 'warn' } as const

export function CatalogView({ session, tools }: { session: Session; tools: Loaded<ListedTool[]> }) {
  const { status, isAdmin } = session
  const [lintAskedOf, setLintAskedOf] = useState('')
  const [onlyFlagged, setOnlyFlagged] = useState(false)
  const lints =
    isAdmin && (status.tools <= MOST_TOOLS_LINTED_UNASKED || lintAskedOf === status.snapshot)
  const lint = useLoad(
    async (signal) => (lints ? findingsByTool(signal) : undefined),
    [lints, status.snapshot],
  )
  if (!tools.value) return <Pending of={tools} />

  const findings = lint.value
  const isFlagged = findings && (({ name }: ListedTool) => findings.has(name))
  const lintControl = isFlagged ? (
    <Tick checked={onlyFlagged} onChange={setOnlyFlagged}>
      With lint findings ({tools.value.filter(isFlagged).length.toLocaleString('en-US')})
    </Tick>
  ) : (
    <button type="button" disabled={lints} onClick={() => setLintAskedOf(status.snapshot)}>
      {lints && lint.busy ? 'Running lint…' : 'Run lint'}
    </button>
  )
  return (
    <>
      <Failure error={lint.error} retry={lint.reload} />
      <ToolBrowser
        tools={tools.value}
        startBy="source"
        only={onlyFlagged ? isFlagged : undefined}
        controls={isAdmin && lintControl}
      >
        {(tool) => (
          <Row
            key={tool.name}
            tool={tool}
            snapshot={status.snapshot}
            findings={findings?.get(tool.name)}
          />
        )}
      </ToolBrowser>
    </>
  )
}

interface RowProps {
  tool: ListedTool
  snapshot: string
  findings?: Finding[]
}

function Row({ tool, snapshot, findings = [] }: RowProps) {
  const heading = (
    <ToolHeading tool={tool}>
      {findings.map(({ rule, severity, message }) => (
        <Badge key={message} tone={TONES[severity]}>
          {rule}
        </Badge>
      ))}
    </ToolHeading>
  )
  return (
    <li>
      <Disclosure summary={heading}>
        {findings.map(({ severity, message }) => (
          <p key={message} class={`notice ${TONES[severity]}`}>
            {message}
          </p>
        ))}
        <LoadedDefinition name={tool.name} snapshot={snapshot} />
      </Disclosure>
    </li>
  )
}

function LoadedDefinition({ name, snapshot }: { name: string; snapshot: string }) {
  const reply = useLoad(
    (signal) => ask<LoadReply>('tools/load', { body: { names: [name] }, signal }),
    [name, snapshot],
  )
  if (!reply.value) return <Pending of={reply} />
  const [tool] = reply.value.tools
  return tool ? <Definition tool={tool} /> : <p class="empty">It has left the catalog.</p>
}

async function findingsByTool(signal: AbortSignal): Promise<Map<string, Finding[]>> {
  const { findings } = await ask<{ findings: Finding[] }>('lint', { signal })
  const byTool = new Map<string, Finding[]>()
  for (const finding of findings)
    byTool.set(finding.tool, [...(byTool.get(finding.tool) ?? []), finding])
  return byTool
}
