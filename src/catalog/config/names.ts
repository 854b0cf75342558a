/** What a config is called. A file of this name is never taken for a list of tools. */
export const CONFIG_NAMES = ['toolsift.yaml', 'toolsift.yml'] as const
