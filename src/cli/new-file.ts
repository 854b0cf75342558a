import { open, rm } from 'node:fs/promises'
import { hasCode, ToolsiftError } from '../common/errors.js'

/** Writes a file that must not exist yet. If that fails, as on a full disk, nothing is left in the way of a retry. */
export async function writeNewFile(
  path: string,
  content: string,
  { mode, advice }: { mode?: number; advice: string },
): Promise<void> {
  const file = await open(path, 'wx', mode).catch((error: unknown) => {
    throw hasCode(error, 'EEXIST')
      ? new ToolsiftError('conflict', `${path} already exists. ${advice}`)
      : error
  })
  try {
    await file
      .writeFile(content)
      .then(() => file.sync())
      .finally(() => file.close())
  } catch (error) {
    await rm(path, { force: true })
    throw error
  }
}
