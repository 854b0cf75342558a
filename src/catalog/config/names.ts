import { existsSync } from 'node:fs'

/** What the command line looks for in the working folder. */
export const CONFIG_NAMES = ['toolsift.yaml', 'toolsift.yml'] as const

/** Where `toolsift pull` saves live sources' tools, beside the config. */
export const PULLED_FOLDER = 'toolsift.pulled'

/** The config in the working folder. */
export function findConfig(): string | undefined {
  return CONFIG_NAMES.find((name) => existsSync(name))
}
