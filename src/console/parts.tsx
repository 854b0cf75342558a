import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import { DEGRADED, type Degraded, messageOf } from '../common/errors.js'
import type { Loaded } from './hooks.js'

type Parent = { children: ComponentChildren }

/** Rows drawn at a time, which keeps the page quick however long a list is. */
export const ROWS = 100

export const shortId = (snapshot: string) => snapshot.slice(0, 12)

export function Badge({ tone, children }: Parent & { tone?: 'good' | 'warn' | 'bad' }) {
  return <span class={`badge ${tone ?? ''}`}>{children}</span>
}

export function Figure({ label, children }: Parent & { label: string }) {
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  )
}

export function Failure({ error, retry }: { error: unknown; retry?(): void }) {
  if (!error) return null
  return (
    <p class="notice bad" role="alert">
      {messageOf(error)}
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </p>
  )
}

/** Stands in for something that has not loaded. */
export function Pending({ of }: { of: Loaded<unknown> }) {
  if (of.error && !of.busy) return <Failure error={of.error} retry={of.reload} />
  return <p class="empty">Loading…</p>
}

export function Degradations({ of = [] }: { of?: Degraded[] }) {
  return (
    <>
      {of.map((reason) => (
        <p key={reason} class="notice warn">
          {DEGRADED[reason]}
        </p>
      ))}
    </>
  )
}

/** Draws its content only while it is open. */
export function Disclosure({ summary, children }: Parent & { summary: ComponentChildren }) {
  const [open, setOpen] = useState(false)
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  )
}

interface LongListProps<Item> {
  items: readonly Item[]
  class: string
  children(item: Item): ComponentChildren
}

export function LongList<Item>({ items, class: className, children }: LongListProps<Item>) {
  const [shown, setShown] = useState(ROWS)
  return (
    <ul class={className}>
      {items.slice(0, shown).map(children)}
      {items.length > shown && (
        <li key="show more" class="more">
          <button type="button" class="quiet" onClick={() => setShown(shown + ROWS)}>
            Show more ({(items.length - shown).toLocaleString('en-US')} left)
          </button>
        </li>
      )}
    </ul>
  )
}

interface ChoiceProps<Value extends string> {
  label: string
  options: Record<Value, string>
  value: Value
  onChange: (value: NoInfer<Value>) => void
}

export function Choice<Value extends string>(props: ChoiceProps<Value>) {
  const { label, options, value, onChange } = props
  return (
    <fieldset class="choice" aria-label={label}>
      {(Object.keys(options) as Value[]).map((option) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {options[option]}
        </button>
      ))}
    </fieldset>
  )
}

interface TickProps extends Parent {
  checked: boolean
  onChange(checked: boolean): void
}

export function Tick({ checked, onChange, children }: TickProps) {
  return (
    <label class="tick">
      <input type="checkbox" checked={checked} onChange={() => onChange(!checked)} />
      {children}
    </label>
  )
}
