import { useRef, useState } from 'preact/hooks'
import { API_URL, savedKey } from '../api.js'
import { Choice } from '../parts.js'
import { asCurl, asTypeScript, type Request } from './request-code.js'

const WRITERS = { curl: asCurl, typescript: asTypeScript }

export function RequestPanel({ request }: { request: Request }) {
  const [language, setLanguage] = useState<keyof typeof WRITERS>('curl')
  const [copied, setCopied] = useState('')
  const block = useRef<HTMLPreElement>(null)
  const code = WRITERS[language](request, { url: API_URL, needsKey: savedKey.get() !== null })

  async function copy() {
    try {
      await navigator.clipboard.writeText(code)
      setCopied(code)
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(block.current!)
    }
  }

  return (
    <aside class="card padded stack" aria-label="The request as code">
      <div class="row spread">
        <Choice
          label="Language"
          options={{ curl: 'curl', typescript: 'TypeScript' }}
          value={language}
          onChange={setLanguage}
        />
        <button type="button" class="quiet" onClick={copy}>
          {copied === code ? 'Copied' : 'Copy'}
        </button>
      </div>
      <pre ref={block}>{code}</pre>
    </aside>
  )
}
