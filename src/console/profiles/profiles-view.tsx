import { useEffect, useState } from 'preact/hooks'
import type { ListedTool, NamedProfile } from '../../schema/replies.js'
import type { Loaded } from '../hooks.js'
import { Pending } from '../parts.js'
import type { Session } from '../session.js'
import { type Draft, ProfileEditor } from './profile-editor.js'

const BLANK: Draft = { name: '', profile: { include: [] } }

interface Props {
  session: Session
  refresh(): void
  tools: Loaded<ListedTool[]>
  searchAs(profile: string): void
}

export function ProfilesView(props: Props) {
  const { session, tools, searchAs } = props
  if (session.isAdmin)
    return tools.value ? <Workbench {...props} all={tools.value} /> : <Pending of={tools} />
  return (
    <>
      <p class="notice">Only an admin can see or change what a profile holds.</p>
      <div class="row">
        {session.profiles.map(({ name }) => (
          <button key={name} type="button" onClick={() => searchAs(name)}>
            Search as {name}
          </button>
        ))}
      </div>
    </>
  )
}

function Workbench({ session, refresh, all, searchAs }: Props & { all: ListedTool[] }) {
  const profiles = session.profiles as NamedProfile[]
  const [chosen, setChosen] = useState(profiles[0]?.name)
  // It keeps the revision that it began from, so a save cannot undo someone else's edit.
  const [draft, setDraft] = useState<Draft>()
  const [justSaved, setJustSaved] = useState<Draft>()
  useEffect(() => setJustSaved(undefined), [session])
  const shown = draft ?? justSaved ?? profiles.find(({ name }) => name === chosen) ?? BLANK

  useEffect(() => {
    window.onbeforeunload = draft ? (event) => event.preventDefault() : null
  }, [draft])

  function open(name: string | undefined, saved?: Draft) {
    setChosen(name)
    setDraft(undefined)
    setJustSaved(saved)
    refresh()
  }
  const leaveFor = (name?: string) => {
    if (!draft || confirm('Discard the changes to this profile?')) open(name)
  }

  return (
    <div class="with-list">
      <nav class="profile-list" aria-label="Profiles">
        {profiles.map(({ name }) => (
          <button
            key={name}
            type="button"
            aria-current={shown.revision !== undefined && name === shown.name}
            onClick={() => leaveFor(name)}
          >
            {name}
          </button>
        ))}
        <button type="button" aria-current={!shown.revision} onClick={() => leaveFor()}>
          + New profile
        </button>
      </nav>
      <ProfileEditor
        key={chosen}
        tools={all}
        draft={shown}
        isChanged={draft !== undefined}
        onChange={setDraft}
        onDone={(saved) => open(saved?.name, saved)}
        onDiscard={() => open(chosen)}
        searchAs={searchAs}
      />
    </div>
  )
}
