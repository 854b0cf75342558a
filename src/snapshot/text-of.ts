import type { ToolText } from '../ranking/tool-text.js'
import { startsWithSource } from '../tool/name.js'
import { walkSchema } from '../tool/schema.js'
import type { JsonSchema, NamedTool } from '../tool/tool.js'

/** The text that a tool is found by. */
export function textOf(tool: NamedTool): ToolText {
  const { originalName, source = '', aliases = [], examples = [] } = tool
  const title = tool.title ?? tool.annotations?.title
  return {
    name: startsWithSource(originalName, source)
      ? originalName.slice(source.length).replace(/^[_\-./: ]+(?=.)/, '')
      : originalName,
    source,
    description: [title, tool.description].filter(Boolean).join('. ').trim(),
    aliases,
    examples,
    parameters: parametersOf(tool.inputSchema),
    requiredCount: Array.isArray(tool.inputSchema.required) ? tool.inputSchema.required.length : 0,
  }
}

function parametersOf(root: JsonSchema): ToolText['parameters'] {
  const parameters: ToolText['parameters'][number][] = []
  walkSchema(root, (schema, name = '') => {
    const description = typeof schema.description === 'string' ? schema.description : ''
    const values = [schema.enum, schema.const].flat().filter((value) => typeof value === 'string')
    if (name || description || values.length > 0) parameters.push({ name, description, values })
  })
  return parameters
}
