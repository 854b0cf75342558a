import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { savedKey } from './api.js'
import type { Loaded } from './hooks.js'
import { Failure } from './parts.js'

export function SignIn({ session }: { session: Loaded<unknown> }) {
  const [key, setKey] = useState('')
  const box = useRef<HTMLInputElement>(null)
  useLayoutEffect(() => box.current!.focus(), [])

  function submit(event: Event) {
    event.preventDefault()
    savedKey.set(key.trim())
    session.reload()
  }

  return (
    <form class="card padded stack sign-in" onSubmit={submit}>
      <h2>Enter a key</h2>
      <p class="muted">
        <code>toolsift keys create</code> makes one. It stays in this tab until you close it.
      </p>
      <label class="field">
        API key or token
        <input
          type="password"
          autocomplete="off"
          required
          pattern="\s*[!-~]+\s*"
          title="A key has no spaces or special characters."
          ref={box}
          value={key}
          onInput={(event) => setKey(event.currentTarget.value)}
        />
      </label>
      {savedKey.get() && !session.busy && <Failure error={session.error} />}
      <button type="submit" class="primary">
        Open the console
      </button>
    </form>
  )
}
