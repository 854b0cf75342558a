import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { CHECKOUT, PAGES, readPage } from './pages.js'

/** Inline links and images, link definitions, and HTML's own. */
const LINK = /(?:\]\(|^\[[^\]^]+\]: +|\b(?:src|srcset|href)=")([^\s)"]+)/gm

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (path) =>
  [...readPage(path).prose.matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  )

function resolves(link, page) {
  const [file, anchor] = decodeURI(link).split('#')
  const target = file ? join(page, '..', file) : page
  if (!existsSync(join(CHECKOUT, target))) return false
  return !anchor || !target.endsWith('.md') || anchorsOf(target).includes(anchor)
}

it('links only to files and headings that exist', () => {
  const links = PAGES.flatMap(({ path, prose }) =>
    [...prose.replace(/`[^`]*`/g, '').matchAll(LINK)].map(([, link]) => ({ path, link })),
  ).filter(({ link }) => !URL.canParse(link))
  expect(links).not.toEqual([])
  const broken = links.filter(({ path, link }) => !resolves(link, path))
  expect(broken.map(({ path, link }) => `${path}: ${link}`)).toEqual([])
})
