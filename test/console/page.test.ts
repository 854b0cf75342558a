import { Hono } from 'hono'
import { expect, it } from 'vitest'
import { serving } from '../support/cli.js'
import { EXAMPLE_CATALOG } from '../support/files.js'
import { describeWith } from '../support/optional.js'
import { OFFICE_TOOLS, tool } from '../support/search.js'
import { deployed, eventually, press, sees, useBrowser, visit } from './browser.js'

const firstResult = (page) => page.locator('.result .name').first().textContent()
const tick = (page, name) => page.getByRole('checkbox', { name, exact: true }).click()

it('serves the page with no key, under a policy that names its one script', async () => {
  const { url } = await deployed(OFFICE_TOOLS)
  const response = await fetch(url)
  const policy = response.headers.get('content-security-policy')
  expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^' ]+'; /)
  expect(policy).not.toContain('unsafe')
  expect(await response.text()).not.toContain('send_email')
})

it('counts the tokens of only the tools that the key can see', async () => {
  const hidden = tool('wipe_disk', 'Erase a disk.', { scopes: ['root'] })
  const { call } = await deployed([...OFFICE_TOOLS, hidden])
  const { tools } = await call('tools?detail=full')
  const sizes = tools.map(({ definition }) => Math.ceil(JSON.stringify(definition).length / 4))
  expect((await call('status')).tokens).toBe(sizes.reduce((a, b) => a + b))
})

describeWith('chromium', 'the console', () => {
  const open = useBrowser()
  async function asAdmin(tools, options) {
    const server = await deployed(tools, options)
    return { ...server, page: await open(server.url, { key: server.keys.admin }) }
  }

  it('searches the local server by keyboard alone, and sends feedback', async () => {
    const { url } = await serving(['--catalog', EXAMPLE_CATALOG])
    const page = await open(`${url}/#status`)
    await sees(page, 'This server builds its own catalog')
    await page.keyboard.press('/')
    await page.locator('[aria-label=Task]:focus').waitFor()
    await page.keyboard.type('send a private message to one person')
    await sees(page, '"query":"send a private message to one person"')
    expect(await firstResult(page)).toBe('chat__send_direct_message')
    expect(await page.locator('.figures:visible').innerText()).toMatch(/Strong.+\d ms.+\d\d\S*%/s)
    expect((await page.locator('.bar .meaning').first().boundingBox()).width).toBeGreaterThan(10)

    await page.keyboard.press('Tab')
    await page.keyboard.press('Tab')
    await page.keyboard.press('Enter')
    await sees(page, 'Noted for the next build')
    expect(await (await fetch(`${url}/v1/feedback`)).json()).toMatchObject({
      tools: [{ name: 'chat__send_direct_message', reports: 1 }],
    })
  })

  it('never shows a reply that a later query has overtaken', async () => {
    const { page } = await asAdmin(OFFICE_TOOLS)
    // Holds the first reply after it has arrived, where an abort cannot stop it.
    await page.evaluate(() => {
      const json = Response.prototype.json
      Response.prototype.json = async function () {
        const body = await json.call(this)
        if (body.match && !window.release) await new Promise((go) => (window.release = go))
        return body
      }
    })
    await page.getByLabel('Task').fill('weather forecast')
    await eventually(() => page.evaluate(() => 'release' in window)).toBe(true)
    await page.getByLabel('Task').fill('refund a payment')
    await sees(page, 'billing__refund_payment')
    await page.evaluate(() => new Promise((done) => window.release() ?? setTimeout(done, 100)))
    expect(await firstResult(page)).toBe('billing__refund_payment')
  })

  it('asks for a key, keeps it in the tab alone, and works under a path', async () => {
    const wrap = (api) => new Hono().mount('/tools', api.fetch)
    const { url, keys } = await deployed(OFFICE_TOOLS, { wrap })
    const page = await open(`${url}/tools`, { key: 'tsk_wrong' })
    await sees(page, 'unknown or revoked')
    await page.getByLabel('API key').fill(` ${keys.admin} `)
    await press(page, 'Open the console')
    await page.reload()
    await page.getByLabel('Task').fill('refund a payment')
    await sees(page, `${url}/tools/v1/search`)
    expect(await page.content()).not.toContain(keys.admin)
    expect(await page.context().storageState()).toEqual({ cookies: [], origins: [] })
    await press(page, 'Forget key')
    await sees(page, 'Enter a key')
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0)
  })

  it('shows a search key what it may use, and says what needs more', async () => {
    const config = { profiles: { money: { include: [{ source: 'billing' }] } } }
    const { url, keys } = await deployed(OFFICE_TOOLS, { config })
    const page = await open(`${url}/#profiles`, { key: keys.search })
    await press(page, 'Search as money')
    await page.getByLabel('Task').fill('email the invoices')
    expect(await firstResult(page)).toBe('billing__list_invoices')
    await press(page, 'This was the right tool')
    await sees(page, 'lacks the feedback role')
    await visit(page, 'Catalog')
    await sees(page, 'mail__send_email')
    await visit(page, 'Status')
    await sees(page, 'Only an admin can see changes')
    expect(await page.getByRole('alert').count()).toBe(0)
  })

  it('keeps markup in a catalog as text, within a phone’s width', async () => {
    const markup = '<img src=x onerror="document.title=1"><b>bold</b></script>'
    const inputSchema = { type: 'object', properties: { [markup]: { description: markup } } }
    const marked = tool('render_page', `Render a page ${markup}\u200b ${'w'.repeat(300)}`, {
      category: markup,
      inputSchema,
    })
    const config = { profiles: { all: { description: markup, include: [{ category: markup }] } } }
    const { url, keys } = await deployed([...OFFICE_TOOLS, marked], { config })
    const page = await open(url, { key: keys.admin, viewport: { width: 360, height: 700 } })
    const staysText = async (text) => {
      await sees(page, text)
      expect(await page.locator('img, b').count()).toBe(0)
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThan(361)
    }
    await page.getByLabel('Task').fill(`render a page ${markup}`)
    await page.getByText('Definition').first().click()
    await staysText('"inputSchema"')
    await visit(page, 'Catalog')
    await page.getByLabel('With lint findings').check()
    await page.getByText('hidden-characters').click()
    await staysText('U+200B')
    await staysText('"inputSchema"')
    await visit(page, 'Profiles')
    await staysText(`category: ${markup}`)
    await sees(page, 'comes from the config')
    expect(await page.getByRole('checkbox', { name: 'render_page' }).isDisabled()).toBe(true)
  })

  it('makes a profile from ticks and pins, searches as it, and deletes it', async () => {
    const { page, call } = await asAdmin(OFFICE_TOOLS)
    await visit(page, 'Profiles')
    await page.getByLabel('Name').fill('front desk')
    await tick(page, 'All of Messages')
    await tick(page, 'mail__send_email')
    await press(page, 'Pin weather__get_forecast')
    await press(page, 'By source')
    await page.getByLabel('Filter tools').fill('invoices')
    await tick(page, 'All of billing')
    await sees(page, 'can search 2 tools, and gets 1 pinned tool')
    await press(page, 'Save')
    await press(page, 'Search as this profile')
    expect((await call('profiles/front desk')).profile).toEqual({
      include: [{ category: 'Messages' }, 'weather__get_forecast', 'billing__list_invoices'],
      exclude: ['mail__send_email'],
      pinned: ['weather__get_forecast'],
    })
    await page.getByLabel('Task').fill('send an email message')
    expect(await firstResult(page)).toBe('mail__search_inbox')
    expect(await page.getByLabel('Always included').innerText()).toContain('get_forecast')

    await visit(page, 'Profiles')
    page.once('dialog', (dialog) => dialog.accept())
    await press(page, /^Delete$/)
    await eventually(() => call('profiles')).toEqual({ profiles: [] })
  })

  it('does not save over an edit made elsewhere', async () => {
    const { page, call } = await asAdmin(OFFICE_TOOLS)
    const put = (profile, headers) =>
      call('profiles/desk', { method: 'PUT', body: JSON.stringify(profile), headers })
    const { revision } = await put({ include: [{ tag: 'outbound' }] })
    await visit(page, 'Profiles')
    await press(page, 'desk')
    await sees(page, 'can search 1 tool')
    await tick(page, 'billing__refund_payment')
    await put({ include: ['weather__*'] }, { 'if-match': revision })
    await visit(page, 'Status')
    await visit(page, 'Profiles')
    await press(page, 'Save')
    await sees(page, 'has changed since you opened it')
    await press(page, 'Discard changes')
    await sees(page, 'weather__*')
  })

  it('rolls back only after showing the changes and getting consent to wider access', async () => {
    const { url, keys, publish, call } = await deployed(OFFICE_TOOLS)
    const guarded = { ...OFFICE_TOOLS[0], approval: true }
    await publish([guarded, ...OFFICE_TOOLS.slice(1), tool('book_room', 'Book a room.')])
    const page = await open(`${url}/#status`, { key: keys.admin })
    await sees(page, 'book_room')
    await press(page, 'Roll back…')
    await sees(page, 'mail__send_email no longer needs approval')
    const confirm = page.getByRole('dialog').getByRole('button', { name: 'Roll back' })
    expect(await confirm.isDisabled()).toBe(true)
    expect((await call('status')).tools).toBe(8)
    await page.getByLabel('Go ahead').check()
    await confirm.click()
    await sees(page, 'will not be published')
    const { snapshot, tools } = await call('status')
    expect(tools).toBe(7)
    await eventually(() => page.locator('.figures').innerText()).toContain(snapshot.slice(0, 12))
  })

  it('names a source that is down, with the cause', async () => {
    const crm = () => Promise.reject(new Error('The line is dead.'))
    const { page } = await asAdmin(OFFICE_TOOLS, { sources: { crm } })
    await visit(page, 'Status')
    const first = page.getByLabel('Sources').getByRole('listitem').first()
    expect(await first.innerText()).toMatch(/crm\s+down.+The line is dead/s)
  })

  it('lists 10,000 tools only when asked to, and draws few of them', async () => {
    const tools = Array.from({ length: 10_000 }, (_, i) =>
      tool(`task_${i}`, `Does job ${i}.`, { source: `s${i % 4}`, category: `c${i % 250}` }),
    )
    const { page } = await asAdmin(tools)
    await sees(page, '10,000 tools')
    const fetched = await page.evaluate(() => performance.getEntries().map(({ name }) => name))
    expect(fetched.join()).not.toContain('v1/tools')

    await visit(page, 'Catalog')
    await press(page, 's3 2,500 tools')
    await sees(page, 'Show more (2,400 left)')
    await page.getByLabel('Filter tools').fill('job 9999')
    await sees(page, 's3__task_9999')
    await visit(page, 'Profiles')
    await tick(page, 'All of c1')
    await sees(page, 'can search 40 tools')
    expect(await page.locator('*').count()).toBeLessThan(2000)
  })
})
