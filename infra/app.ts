import { App, Stack } from 'aws-cdk-lib'
import { Architecture } from 'aws-cdk-lib/aws-lambda'
import { ToolSearchApi } from './index.js'

const app = new App()
/** From `context` in cdk.json, or `-c name=value`. An empty value unsets it. */
const setting = (name: string) => app.node.tryGetContext(name) || undefined

const isOn = (name: string) => String(setting(name)) === 'true'
/** On the command line, an object or a list comes as JSON. */
const structured = (name: string) =>
  typeof setting(name) === 'string' ? JSON.parse(setting(name)) : setting(name)

const stack = new Stack(app, setting('stack') ?? 'Toolsift', {
  description: 'toolsift: tool search for agents',
})
new ToolSearchApi(stack, 'Api', {
  upstashParameter: setting('upstashParameter'),
  catalog: setting('catalog'),
  config: setting('config'),
  hooks: setting('hooks'),
  model: setting('model'),
  run: isOn('run'),
  jwt: structured('jwt'),
  origins: structured('origins'),
  domain: structured('domain'),
  logQueries: isOn('logQueries'),
  logArguments: isOn('logArguments'),
  memory: setting('memory') && Number(setting('memory')),
  architecture: isOn('arm64') ? Architecture.ARM_64 : undefined,
})
