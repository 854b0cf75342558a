import { hasCode } from '../../common/errors.js'
import type { ListedTool, NamedProfile } from '../../schema/replies.js'
import type { Profile } from '../../tool/profile.js'
import { ask } from '../api.js'
import { useAction } from '../hooks.js'
import { Failure } from '../parts.js'
import { Rules } from './rules.js'
import { ToolPicker } from './tool-picker.js'

/** A new profile has no revision. */
export type Draft = Pick<NamedProfile, 'name' | 'profile'> & Partial<NamedProfile>

interface Props {
  tools: readonly ListedTool[]
  draft: Draft
  isChanged: boolean
  onChange(draft: Draft): void
  /** With what was saved, or nothing after a deletion. */
  onDone(saved?: NamedProfile): void
  onDiscard(): void
  searchAs(profile: string): void
}

export function ProfileEditor(props: Props) {
  const { tools, draft, isChanged, onChange, onDone, onDiscard, searchAs } = props
  const { name, profile, revision, from } = draft
  const { run, error, busy } = useAction()
  const path = `profiles/${encodeURIComponent(name.trim())}`
  const edit = from === 'config' ? undefined : (to: Profile) => onChange({ ...draft, profile: to })

  async function save() {
    try {
      onDone(await ask(path, { method: 'PUT', body: profile, revision }))
    } catch (cause) {
      if (!hasCode(cause, 'conflict')) throw cause
      const message = revision
        ? 'This profile has changed since you opened it. Discard your changes to see how.'
        : 'A profile already has this name.'
      throw new Error(message, { cause })
    }
  }

  async function remove() {
    if (!confirm(`Delete “${name}”? Keys confined to it will see no tools.`)) return
    await ask(path, { method: 'DELETE', revision })
    onDone()
  }

  function submit(event: Event) {
    event.preventDefault()
    if (isChanged) run(save)
  }

  return (
    <div class="stack" aria-busy={busy}>
      <form id="profile" class="card padded stack" onSubmit={submit}>
        <div class="row">
          <label class="field">
            Name
            <input
              required
              pattern="\s*[\p{L}\p{N}].*"
              title="A name starts with a letter or a digit."
              readOnly={revision !== undefined}
              value={name}
              onInput={(event) => onChange({ ...draft, name: event.currentTarget.value })}
            />
          </label>
          <label class="field grow">
            Description
            <input
              readOnly={!edit}
              value={profile.description ?? ''}
              onInput={(event) =>
                edit?.({ ...profile, description: event.currentTarget.value || undefined })
              }
            />
          </label>
        </div>
        <Rules profile={profile} onChange={edit} />
        {!edit && <p class="notice">This profile comes from the config. Edit it there.</p>}
      </form>
      <ToolPicker tools={tools} profile={profile} onChange={edit} />
      <div class="card stack actions">
        <Failure error={error} />
        <div class="row">
          {edit && (
            <button type="submit" form="profile" class="primary" aria-disabled={!isChanged}>
              {isChanged || !revision ? 'Save' : 'Saved'}
            </button>
          )}
          {isChanged && (
            <button type="button" onClick={() => run(async () => onDiscard())}>
              Discard changes
            </button>
          )}
          {revision && !isChanged && (
            <button type="button" onClick={() => searchAs(name)}>
              Search as this profile
            </button>
          )}
          {revision && edit && (
            <button type="button" class="quiet danger" onClick={() => run(remove)}>
              Delete
            </button>
          )}
        </div>
      </div>
    </div>
  )
}
