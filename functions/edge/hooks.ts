// `toolsift worker --hooks FILE` puts the application's own hooks in place of these.
import type { AccessHooks } from '../../src/access/caller.js'

export const { canAccess, providers }: AccessHooks = {}
