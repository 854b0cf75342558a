import { readFile, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type Bytes, joinBytes } from '../common/bytes.js'
import { hasCode, messageOf, ToolsiftError } from '../common/errors.js'
import { digest } from '../common/hash.js'
import type { OnProgress } from '../common/reporting.js'
import type { LocatedModel, Manifest, ModelFile } from './model.js'
import type { TokenTable } from './token-table.js'
import { decodeTokenTable } from './token-table.js'

/** A slow download may take as long as it needs; a silent one may not. */
const STALL_MS = 60_000

export async function readModelFile(
  located: LocatedModel,
  file: ModelFile,
  onProgress?: OnProgress,
): Promise<Bytes> {
  return readFile(await fetchModelFile(located, file, onProgress))
}

/** The path of a model file, once it is verified. A missing or damaged file is downloaded first. */
export async function fetchModelFile(
  { manifest, folder, isPackaged }: LocatedModel,
  file: ModelFile,
  onProgress?: OnProgress,
): Promise<string> {
  const path = join(folder, file.path)
  if (isPackaged) return path
  const state = await faultIn(path, file, { remember: manifest.repository !== undefined })
  if (!state) return path
  if (!manifest.repository)
    throw new ToolsiftError('invalid_model', `The model file ${path} ${state}.`)

  try {
    const bytes = await downloadFile(hubUrl(manifest, file.path), file.path, onProgress)
    if (!bytes) throw new Error('HTTP 404')
    if ((await digest(bytes)) !== file.sha256) throw new Error('its SHA-256 is not the pinned one')
    const atomically = await import('atomically')
    // Racing processes each rename a whole, verified copy into place, so no lock is needed.
    await atomically.writeFile(path, bytes)
    return path
  } catch (cause) {
    const copies = [manifest.model, manifest.tokenizer].map(
      (each) => `  ${hubUrl(manifest, each.path)}\n    as ${join(folder, each.path)}`,
    )
    const message = [
      `The model file ${path} ${state}, and the download failed: ${messageOf(cause)}.`,
      'To work offline, save these files (TOOLSIFT_MODEL_DIR moves the folder):',
      ...copies,
    ]
    throw new ToolsiftError('model_unavailable', message.join('\n'), { cause })
  }
}

/**
 * @param remember Notes beside the file that it has passed, so that later starts need not hash it
 * until it changes. Only for our own cache, not for a user's folder.
 */
async function faultIn(
  path: string,
  { sha256 }: ModelFile,
  { remember }: { remember: boolean },
): Promise<string | undefined> {
  try {
    const { size, mtimeNs, ctimeNs } = await stat(path, { bigint: true })
    const receipt = [sha256, size, mtimeNs, ctimeNs].join(' ')
    if (remember && receipt === (await readFile(`${path}.verified`, 'utf8').catch(() => '')))
      return undefined
    if ((await digest(await readFile(path))) !== sha256)
      return 'is damaged (its SHA-256 is not the pinned one)'
    // On a read-only disk, each start hashes the file.
    if (remember) await writeFile(`${path}.verified`, receipt).catch(() => {})
    return undefined
  } catch (error) {
    return hasCode(error, 'ENOENT') ? 'is missing' : `cannot be read (${messageOf(error)})`
  }
}

export function hubUrl(
  { repository, revision }: Pick<Manifest, 'repository' | 'revision'>,
  path: string,
): string {
  const endpoint = (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/$/, '')
  return `${endpoint}/${repository}/resolve/${revision}/${path}`
}

/** Gives undefined if there is no such file. */
export async function downloadFile(
  url: string,
  label: string,
  onProgress?: OnProgress,
): Promise<Bytes | undefined> {
  const stall = new AbortController()
  const timer = setTimeout(
    () => stall.abort(new Error(`no data for ${STALL_MS / 1000} s`)),
    STALL_MS,
  )
  try {
    const response = await fetch(url, { signal: stall.signal })
    if (response.status === 404) return void (await response.body?.cancel())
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

export async function readTable(path: string): Promise<TokenTable> {
  const file = await readFile(path)
  return decodeTokenTable(file.buffer, file.byteOffset)
}
