import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'

export const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile())

export const megabytesIn = (...folders: string[]) =>
  folders.flatMap(filesIn).reduce((sum, path) => sum + statSync(path).size, 0) / 1e6
