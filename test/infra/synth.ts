import { App, Stack, Validations } from 'aws-cdk-lib'
import { Template } from 'aws-cdk-lib/assertions'
import { AwsSolutionsChecks } from 'cdk-nag'
import { ToolSearchApi } from '../../infra/index.js'
import { EXAMPLE_CATALOG, folderWith } from '../support/files.js'

/** Synthesises one stack, and throws on any finding of cdk-nag. `props` may be a function of the stack. */
export function synth(props = {}, name = 'Tools') {
  const outdir = folderWith()
  const app = new App({ outdir })
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app))
  const stack = new Stack(app, name)
  new ToolSearchApi(stack, 'Api', {
    upstashParameter: '/toolsift/upstash',
    catalog: EXAMPLE_CATALOG,
    ...(typeof props === 'function' ? props(stack) : props),
  })
  const { template, templateFullPath, messages } = app.synth().getStackByName(name)
  const warnings = messages
    .map(({ entry }) => String(entry.data))
    .filter((it) => it.includes('toolsift:'))
  return {
    outdir,
    warnings,
    json: template,
    path: templateFullPath,
    template: Template.fromJSON(template),
  }
}
