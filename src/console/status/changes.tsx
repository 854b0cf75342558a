import type { Changes } from '../../schema/replies.js'
import { LongList } from '../parts.js'

export function ToolChanges({ changes: { added, changed, removed } }: { changes: Changes }) {
  if (added.length + changed.length + removed.length === 0)
    return <p class="muted">No tool differs.</p>
  return <Lists lists={Object.entries({ Added: added, Changed: changed, Removed: removed })} />
}

/** Titled lists, of which the empty ones are left out. */
export function Lists({ lists }: { lists: [title: string, items: string[]][] }) {
  return (
    <dl class="labelled">
      {lists
        .filter(([, items]) => items.length > 0)
        .map(([title, items]) => (
          <>
            <dt>
              {title} ({items.length.toLocaleString('en-US')})
            </dt>
            <dd>
              <LongList class="chips" items={items}>
                {(item) => <li key={item}>{item}</li>}
              </LongList>
            </dd>
          </>
        ))}
    </dl>
  )
}
