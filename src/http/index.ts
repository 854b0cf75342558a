export { type AppOptions, createApp } from './app.js'
export { type Authenticate, localOnly } from './authenticate.js'
