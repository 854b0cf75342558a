export { type AppOptions, createApp } from './app.js'
export { type Authenticate, localOnly } from './authenticate.js'
export type { JwtOptions } from './jwt.js'
export type { RequestEntry } from './observe.js'
