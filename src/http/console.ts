import type { Context } from 'hono'
import { PAGE } from './console.generated.js'

/** Runs the page's own script and style, lets it call this server, and allows nothing else. */
const POLICY = [
  "default-src 'none'",
  `script-src ${PAGE.scriptHash}`,
  `style-src ${PAGE.styleHash}`,
  'img-src data:',
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ')

/** The page holds no data, so it needs no key. It gets all that it shows from `/v1`. */
export function consolePage(c: Context): Response {
  return c.html(PAGE.html, 200, {
    'Content-Security-Policy': POLICY,
    'Cache-Control': 'no-cache',
    'X-Content-Type-Options': 'nosniff',
  })
}
