/** What the command line looks for in the working folder. */
export const CONFIG_NAMES = ['toolsift.yaml', 'toolsift.yml'] as const

/** Where `toolsift pull` saves live sources' tools, beside the config. */
export const PULLED_FOLDER = 'toolsift.pulled'
