import { useMemo, useState } from 'preact/hooks'
import { count } from '../../common/reporting.js'
import type { ListedTool } from '../../schema/replies.js'
import type { Profile, Selector } from '../../tool/profile.js'
import { ToolHeading } from '../catalog/tool.js'
import { type Group, ToolBrowser, titleOf } from '../catalog/tool-browser.js'
import { Badge, Tick } from '../parts.js'
import { addTools, pinTool, removeTools, ruledBy, standingIn } from './edit-profile.js'

interface Props {
  tools: readonly ListedTool[]
  profile: Profile
  /** Absent when the profile cannot be edited. */
  onChange?(profile: Profile): void
}

export function ToolPicker({ tools, profile, onChange }: Props) {
  const [onlyTicked, setOnlyTicked] = useState(false)
  const { members, pinned } = useMemo(() => {
    const standing = standingIn(profile)
    const inside = tools.filter((tool) => standing(tool) !== 'outside')
    return {
      members: new Set(inside),
      pinned: new Set(inside.filter((tool) => standing(tool) === 'pinned')),
    }
  }, [tools, profile.include, profile.exclude, profile.pinned])
  const isBarred = ruledBy(profile.exclude)
  const isPinnedByRule = ruledBy(profile.pinned)

  function groupTick(group: Group) {
    const ticked = group.tools.filter((tool) => members.has(tool)).length
    const isFull = ticked > 0 && group.tools.every((tool) => members.has(tool) || isBarred(tool))
    const edit = isFull ? removeTools : addTools
    return (
      <input
        type="checkbox"
        aria-label={`All of ${titleOf(group)}`}
        disabled={!onChange}
        checked={ticked === group.tools.length}
        indeterminate={ticked > 0 && ticked < group.tools.length}
        onChange={() => onChange?.(edit(profile, group.tools, ruleFor(group)))}
      />
    )
  }

  const row = (tool: ListedTool) => (
    <li key={tool.name} class="pick">
      <label class="tick">
        <input
          type="checkbox"
          aria-label={tool.name}
          disabled={!onChange || isBarred(tool)}
          checked={members.has(tool)}
          onChange={() => onChange?.((members.has(tool) ? removeTools : addTools)(profile, [tool]))}
        />
        <ToolHeading tool={tool}>
          {isBarred(tool) && <Badge tone="warn">excluded by a rule</Badge>}
        </ToolHeading>
      </label>
      <button
        type="button"
        class="quiet"
        aria-label={`Pin ${tool.name}`}
        aria-pressed={pinned.has(tool)}
        disabled={!onChange || isBarred(tool) || isPinnedByRule(tool)}
        onClick={() => onChange?.(pinTool(profile, tool, !pinned.has(tool)))}
      >
        {pinned.has(tool) ? 'Pinned' : 'Pin'}
      </button>
    </li>
  )

  return (
    <>
      <p role="status">
        Its agent can search <strong>{count(members.size - pinned.size, 'tool')}</strong>, and gets{' '}
        <strong>{count(pinned.size, 'pinned tool')}</strong> with every search.
      </p>
      <ToolBrowser
        tools={tools}
        startBy={tools.some(({ category }) => category) ? 'category' : 'source'}
        only={onlyTicked ? (tool) => members.has(tool) : undefined}
        controls={
          <Tick checked={onlyTicked} onChange={setOnlyTicked}>
            Only its tools
          </Tick>
        }
        groupControl={groupTick}
      >
        {row}
      </ToolBrowser>
    </>
  )
}

/** A tick on a filtered group must not reach the tools that the filter hides. */
function ruleFor({ facet, label, isWhole }: Group): Selector | undefined {
  if (!label || !isWhole) return undefined
  return facet === 'source' ? { source: label } : { category: label }
}
