import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type Bytes, joinBytes } from '../common/bytes.js'
import { hasCode, messageOf, ToolsiftError } from '../common/errors.js'
import { digest } from '../common/hash.js'
import type { OnProgress } from '../common/progress.js'
import type { LocatedModel } from './locate-model.js'
import type { Manifest, ModelFile } from './manifest.js'

/** A slow download may take as long as it needs; a silent one may not. */
const STALL_MS = 60_000

/** A model file's verified bytes. A missing or damaged file is downloaded first. */
export async function readModelFile(
  { manifest, folder }: LocatedModel,
  file: ModelFile,
  onProgress?: OnProgress,
): Promise<Bytes> {
  const path = join(folder, file.path)
  const state = await readFile(path).then(
    async (bytes) =>
      (await digest(bytes)) === file.sha256
        ? bytes
        : 'is damaged (its SHA-256 is not the pinned one)',
    (error: unknown) =>
      hasCode(error, 'ENOENT') ? 'is missing' : `cannot be read (${messageOf(error)})`,
  )
  if (typeof state !== 'string') return state
  if (!manifest.repository)
    throw new ToolsiftError('invalid_model', `The model file ${path} ${state}.`)

  try {
    const bytes = await download(urlOf(manifest, file), file.path, onProgress)
    if ((await digest(bytes)) !== file.sha256) throw new Error('its SHA-256 is not the pinned one')
    const { writeFile } = await import('atomically')
    // Racing processes each rename a whole, verified copy into place, so no lock is needed.
    await writeFile(path, bytes)
    return bytes
  } catch (cause) {
    const copies = [manifest.model, manifest.tokenizer].map(
      (each) => `  ${urlOf(manifest, each)}\n    as ${join(folder, each.path)}`,
    )
    const message = [
      `The model file ${path} ${state}, and the download failed: ${messageOf(cause)}.`,
      'To work offline, save these files (TOOLSIFT_MODEL_DIR moves the folder):',
      ...copies,
    ]
    throw new ToolsiftError('model_unavailable', message.join('\n'), { cause })
  }
}

function urlOf({ repository, revision }: Manifest, file: ModelFile): string {
  const endpoint = (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/$/, '')
  return `${endpoint}/${repository}/resolve/${revision}/${file.path}`
}

async function download(url: string, label: string, onProgress?: OnProgress): Promise<Bytes> {
  const stall = new AbortController()
  const timer = setTimeout(
    () => stall.abort(new Error(`no data for ${STALL_MS / 1000} s`)),
    STALL_MS,
  )
  try {
    const response = await fetch(url, { signal: stall.signal })
    if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`)
    const task = `Downloading ${label}`
    const announced = Number(response.headers.get('content-length'))
    const parts: Uint8Array[] = []
    let done = 0
    for await (const part of response.body) {
      timer.refresh()
      parts.push(part)
      done += part.length
      if (done < announced) onProgress?.({ task, unit: 'bytes', done, total: announced })
    }
    onProgress?.({ task, unit: 'bytes', done, total: done })
    return joinBytes(parts)
  } finally {
    clearTimeout(timer)
  }
}
