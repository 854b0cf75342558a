import * as z from 'zod'
import type { Profile } from './profile.js'

const label = z.string().min(1).max(1024)
const selectors = z.array(
  z.union(
    [
      label,
      z.strictObject({ source: label }),
      z.strictObject({ category: label }),
      z.strictObject({ tag: label }),
    ],
    'must be a name pattern, or one of { source }, { category } and { tag }',
  ),
)

export const profileSchema: z.ZodType<Profile, Profile> = z.strictObject({
  description: z.string().max(1024).optional(),
  include: selectors.optional(),
  exclude: selectors.optional(),
  pinned: z.array(label).optional(),
})
