import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { hasCode } from '../common/errors.js'
import { listAllTools, savedKey } from './api.js'
import { CatalogView } from './catalog/catalog-view.js'
import { useLoad } from './hooks.js'
import { Failure, Pending } from './parts.js'
import { ProfilesView } from './profiles/profiles-view.js'
import { SearchView } from './search/search-view.js'
import { loadSession, type Session } from './session.js'
import { SignIn } from './sign-in.js'
import { StatusView } from './status/status-view.js'

const VIEWS = { search: 'Search', catalog: 'Catalog', profiles: 'Profiles', status: 'Status' }
type View = keyof typeof VIEWS
const NAMES = Object.keys(VIEWS) as View[]

export function App() {
  const view = useView()
  const session = useLoad(loadSession, [view])
  const lastGood = useRef<Session>()
  const needsKey = hasCode(session.error, 'unauthorized')
  // A passing failure must not take an unsaved edit off the page.
  lastGood.current = needsKey ? undefined : (session.value ?? lastGood.current)

  function signOut() {
    savedKey.forget()
    location.reload()
  }

  return (
    <>
      <header class="top">
        <h1>toolsift</h1>
        {lastGood.current && (
          <nav aria-label="Views">
            {NAMES.map((name) => (
              <a key={name} href={`#${name}`} aria-current={name === view ? 'page' : undefined}>
                {VIEWS[name]}
              </a>
            ))}
          </nav>
        )}
        {!needsKey && savedKey.get() && (
          <button type="button" class="quiet" onClick={signOut}>
            Forget key
          </button>
        )}
      </header>
      <main>
        {needsKey ? (
          <SignIn session={session} />
        ) : lastGood.current ? (
          <>
            <Failure error={session.error} retry={session.reload} />
            <Views view={view} session={lastGood.current} refresh={session.reload} />
          </>
        ) : (
          <Pending of={session} />
        )}
      </main>
    </>
  )
}

/** A view is drawn on its first visit and then kept, with whatever has been typed in it. */
function Views({ view, ...shared }: { view: View; session: Session; refresh(): void }) {
  const visited = useRef(new Set<View>()).current.add(view)
  const [profile, setProfile] = useState('')
  const box = useSearchFocus(view)
  const { status, isAdmin } = shared.session
  const needsTools = visited.has('catalog') || (visited.has('profiles') && isAdmin)
  const tools = useLoad(
    async (signal) => (needsTools ? listAllTools(signal) : undefined),
    [needsTools, status.snapshot],
  )

  function searchAs(name: string) {
    setProfile(name)
    location.hash = 'search'
  }

  const content = {
    search: <SearchView {...shared} box={box} profile={profile} setProfile={setProfile} />,
    catalog: <CatalogView session={shared.session} tools={tools} />,
    profiles: <ProfilesView {...shared} tools={tools} searchAs={searchAs} />,
    status: <StatusView {...shared} />,
  }
  return (
    <>
      {[...visited].map((name) => (
        <section key={name} class="stack" aria-label={VIEWS[name]} hidden={name !== view}>
          {content[name]}
        </section>
      ))}
    </>
  )
}

/** The search box takes the focus when its view opens, and when `/` is pressed outside a field. */
function useSearchFocus(view: View) {
  const box = useRef<HTMLInputElement>(null)
  useLayoutEffect(() => {
    box.current?.focus()
    function onKey(event: KeyboardEvent) {
      if (event.key !== '/' || document.querySelector('input:read-write:focus')) return
      event.preventDefault()
      location.hash = 'search'
      box.current?.focus()
    }
    addEventListener('keydown', onKey)
    return () => removeEventListener('keydown', onKey)
  }, [view])
  return box
}

function useView(): View {
  const [hash, setHash] = useState(location.hash)
  useLayoutEffect(() => addEventListener('hashchange', () => setHash(location.hash)), [])
  return NAMES.find((name) => `#${name}` === hash) ?? 'search'
}
