import type { ComponentChildren } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import { count } from '../../common/reporting.js'
import type { ListedTool } from '../../schema/replies.js'
import { Choice, LongList, ROWS } from '../parts.js'

export type Facet = 'source' | 'category'

export interface Group {
  facet: Facet
  /** Empty for the tools that have none. */
  label: string
  tools: ListedTool[]
  /** False when a filter may have hidden some of its tools. */
  isWhole: boolean
}

interface Props {
  tools: readonly ListedTool[]
  startBy: Facet
  /** A filter of the caller's own, which `controls` switches. */
  only?: (tool: ListedTool) => boolean
  controls?: ComponentChildren
  /** Goes before a group's name. */
  groupControl?(group: Group): ComponentChildren
  children(tool: ListedTool): ComponentChildren
}

/** Tools in groups that fold, with a filter. */
export function ToolBrowser({ tools, startBy, only, controls, groupControl, children }: Props) {
  const [filter, setFilter] = useState('')
  const [facet, setFacet] = useState(startBy)
  const texts = useMemo(() => tools.map(textOf), [tools])
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean)
  const shown = tools.filter(
    (tool, i) => words.every((word) => texts[i]!.includes(word)) && (only?.(tool) ?? true),
  )
  const groups = groupsOf(shown, facet, shown.length === tools.length)

  return (
    <>
      <div class="row">
        <input
          type="search"
          class="grow"
          aria-label="Filter tools"
          placeholder={`Filter ${count(tools.length, 'tool')}`}
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <Choice
          label="Group by"
          options={{ source: 'By source', category: 'By category' }}
          value={facet}
          onChange={setFacet}
        />
        {controls}
      </div>
      {groups.length === 0 && <p class="empty">No tool matches.</p>}
      <LongList class="groups" items={groups}>
        {(group) => (
          <Fold
            key={`${facet}:${group.label}`}
            group={group}
            startsOpen={shown.length <= ROWS || groups.length === 1}
            control={groupControl?.(group)}
            row={children}
          />
        )}
      </LongList>
    </>
  )
}

export const titleOf = ({ label, facet }: Group) => label || `No ${facet}`

interface FoldProps {
  group: Group
  startsOpen: boolean
  control: ComponentChildren
  row: Props['children']
}

function Fold({ group, startsOpen, control, row }: FoldProps) {
  const [chosen, setOpen] = useState<boolean>()
  const open = chosen ?? startsOpen
  return (
    <li class="card">
      <div class="group-head">
        {control}
        <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          <strong>{titleOf(group)}</strong>{' '}
          <span class="muted">{count(group.tools.length, 'tool')}</span>
        </button>
      </div>
      {open && (
        <LongList class="rows" items={group.tools}>
          {row}
        </LongList>
      )}
    </li>
  )
}

function textOf({ name, source, category, tags = [], definition }: ListedTool): string {
  return [name, source, category, ...tags, definition.description].join(' ').toLowerCase()
}

/** Case is ignored, as it is by a profile's rules. */
function groupsOf(tools: readonly ListedTool[], facet: Facet, isWhole: boolean): Group[] {
  const groups = new Map<string, Group>()
  for (const tool of tools) {
    const label = tool[facet] ?? ''
    const key = label.toLowerCase()
    if (!groups.has(key)) groups.set(key, { facet, label, tools: [], isWhole })
    groups.get(key)!.tools.push(tool)
  }
  return [...groups.values()].sort(
    (a, b) => Number(!a.label) - Number(!b.label) || a.label.localeCompare(b.label),
  )
}
