import { type Context, Hono } from 'hono'
import { hasRole, NOBODY } from '../access/caller.js'
import type { Admin, NamedProfile } from '../admin/admin.js'
import { rollbackRequest } from '../admin/snapshots.js'
import { validate } from '../common/validate.js'
import { noSuchProfile } from '../state/profiles.js'
import { type AppEnv, needsRole } from './context.js'
import { readBody } from './read-request.js'

/** Anyone may learn the profiles' names. The rest is for admins, and can name any tool. */
export function adminRoutes(admin: Admin): Hono<AppEnv> {
  const admins = needsRole('admin')
  const revisionSent = (c: Context) => c.req.header('if-match')?.replace(/^(W\/)?"|"$/g, '')
  const sendProfile = (c: Context, profile: NamedProfile, status: 200 | 201 = 200) =>
    c.json(profile, status, { ETag: `"${profile.revision}"` })

  return new Hono<AppEnv>()
    .get('/profiles', async (c) => {
      const isAdmin = hasRole(c.get('caller') ?? NOBODY, 'admin')
      const profiles = await admin.profiles({ fresh: isAdmin })
      // A profile's rules and description may name tools that this caller cannot see.
      return c.json({ profiles: isAdmin ? profiles : profiles.map(({ name }) => ({ name })) })
    })
    .get('/profiles/:name', admins, async (c) => {
      const found = (await admin.profiles({ fresh: true })).find(
        ({ name }) => name === c.req.param('name'),
      )
      if (!found) throw noSuchProfile(c.req.param('name'))
      return sendProfile(c, found)
    })
    .put('/profiles/:name', admins, async (c) => {
      const revision = revisionSent(c)
      return sendProfile(
        c,
        await admin.saveProfile(c.req.param('name'), await readBody(c), revision),
        revision ? 200 : 201,
      )
    })
    .delete('/profiles/:name', admins, async (c) => {
      await admin.deleteProfile(c.req.param('name'), revisionSent(c))
      return c.json({ deleted: c.req.param('name') })
    })
    .post('/why', admins, async (c) => c.json(await admin.why(await readBody(c), c.get('caller'))))
    .get('/lint', admins, async (c) => c.json({ findings: await admin.lint() }))
    .get('/feedback', admins, async (c) => c.json({ tools: await admin.feedback() }))
    .on('DELETE', ['/feedback', '/feedback/:tool'], admins, async (c) => {
      await admin.forgetFeedback(c.req.param('tool'))
      return c.json({ deleted: c.req.param('tool') ?? '*' })
    })
    .get('/snapshots', admins, async (c) => c.json(await admin.history()))
    .post('/snapshots/rollback', admins, async (c) =>
      c.json(await admin.rollback(validate(rollbackRequest, await readBody(c), 'invalid_request'))),
    )
}
