import { App, Stack } from 'aws-cdk-lib'
import { Architecture } from 'aws-cdk-lib/aws-lambda'
import { ToolSearchApi } from './index.js'

const app = new App()
/** From `context` in cdk.json, or `-c name=value`. An empty value unsets it. */
const setting = (name: string) => app.node.tryGetContext(name) || undefined

const stack = new Stack(app, setting('stack') ?? 'Toolsift', {
  description: 'toolsift: tool search for agents',
})
new ToolSearchApi(stack, 'Api', {
  upstashParameter: setting('upstashParameter'),
  catalog: setting('catalog'),
  config: setting('config'),
  hooks: setting('hooks'),
  model: setting('model'),
  memory: setting('memory') && Number(setting('memory')),
  architecture: String(setting('arm64')) === 'true' ? Architecture.ARM_64 : undefined,
})
