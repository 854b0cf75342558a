import { onTestFinished } from 'vitest'
import { awsEnvironment, serveOnLoopback } from './loopback.js'

/** The environment for an AWS tool that should need no account: whatever it asks is refused. */
export async function withoutAws() {
  const server = await serveOnLoopback((_, response) => response.writeHead(403).end())
  onTestFinished(server.close)
  return { ...process.env, ...awsEnvironment(server.url) }
}
