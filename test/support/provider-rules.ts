import { hash } from 'node:crypto'

/**
 * What each provider's API refuses. A reader throws on a request that breaks a documented rule,
 * and otherwise gives the names of the tools that the model can see.
 */

function must(holds, fault) {
  if (!holds) throw new Error(fault)
}

function checkTool(name, schema) {
  must(/^[A-Za-z0-9_-]{1,64}$/.test(name), `bad tool name: ${name}`)
  must(schema?.type === 'object', `${name}: the schema must be an object`)
  const banned = ['anyOf', 'oneOf', 'allOf', 'enum', 'not'].find((keyword) => keyword in schema)
  must(!banned, `${name}: ${banned} is not allowed at the root of a schema`)
  return name
}

function unique(names) {
  must(new Set(names).size === names.length, `tool names must be unique: ${names}`)
  return names
}

function checkAnswered(asked, answered) {
  must(`${asked.toSorted()}` === `${answered.toSorted()}`, `calls ${asked} got results ${answered}`)
}

const blocksOf = (message, type) =>
  Array.isArray(message?.content) ? message.content.filter((block) => block.type === type) : []

/** Current Claude models bind each thinking block to all that came before it. */
export const bindsThinking = ({ model }) => /claude-fable/.test(model)
export const signatureOf = ({ system, tools, messages }) =>
  hash('sha256', JSON.stringify([system, tools, messages]))

export const hasStaleThinking = ({ system, tools = [], messages }) =>
  messages.some((message, i) =>
    blocksOf(message, 'thinking').some(
      ({ signature }) =>
        signature !== signatureOf({ system, tools, messages: messages.slice(0, i) }),
    ),
  )

export function readAnthropic({ system, tools = [], messages, thinking }, headers) {
  must(
    thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block' ||
      !hasStaleThinking({ system, tools, messages }),
    'The block is bound to a different conversation',
  )

  for (const key of tools.flatMap((tool) => Object.keys(tool.input_schema.properties ?? {}))) {
    must(/^[A-Za-z0-9_.-]{1,64}$/.test(key), `bad property key: ${key}`)
  }
  const defined = unique(tools.map((tool) => checkTool(tool.name, tool.input_schema)))
  const visible = tools.filter((tool) => !tool.defer_loading).map(({ name }) => name)
  must(tools.length === 0 || visible.length > 0, 'at least one tool must not be deferred')

  messages.forEach((message, i) => {
    const results = blocksOf(message, 'tool_result')
    checkAnswered(
      blocksOf(messages[i - 1], 'tool_use').map(({ id }) => id),
      results.map(({ tool_use_id }) => tool_use_id),
    )
    must(
      results.every((result, place) => message.content[place] === result),
      'results must come first',
    )
    for (const result of results) {
      must(result.content.length > 0, 'a result must not be empty')
      const references = blocksOf(result, 'tool_reference')
      must([0, result.content.length].includes(references.length), 'text beside references')
      for (const { tool_name } of references) {
        const isDeferred = tools[defined.indexOf(tool_name)]?.defer_loading
        must(isDeferred, `${tool_name} is referenced, but is not a deferred tool`)
        visible.push(tool_name)
      }
    }
    for (const { tool } of blocksOf(message, 'tool_addition')) {
      must(headers['anthropic-beta']?.includes('inline-tools-2026-09-15'), 'the beta is not on')
      must(message.role === 'system', 'tool_addition belongs in a system message')
      visible.push(checkTool(tool.definition.name, tool.definition.input_schema))
      unique(visible)
    }
  })
  return [...new Set(visible)]
}

export function readResponses({ tools = [], input }) {
  const ofType = (type) => input.filter((item) => item.type === type)
  for (const kind of ['function_call', 'tool_search_call']) {
    const output = kind === 'function_call' ? 'function_call_output' : 'tool_search_output'
    const idsOf = (type) => ofType(type).map(({ call_id }) => call_id)
    checkAnswered(idsOf(kind), idsOf(output))
  }
  const outputs = ofType('tool_search_output')
  must(
    outputs.every(({ execution, status }) => execution === 'client' && status === 'completed'),
    'a search output must be a completed client one',
  )
  const names = [...tools, ...outputs.flatMap((output) => output.tools)].map((tool) => {
    if (tool.type === 'tool_search') {
      must(tool.execution === 'client' && !('name' in tool), 'bad tool_search')
      return checkTool('search_tools', tool.parameters)
    }
    must(typeof tool.strict === 'boolean', `${tool.name}: strict is required`)
    return checkTool(tool.name, tool.parameters)
  })
  return unique(names)
}

export function readChat({ tools, messages }) {
  must(!tools || (tools.length > 0 && tools.length <= 128), 'tools must hold 1 to 128 entries')
  checkAnswered(
    messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id)),
    messages.flatMap(({ tool_call_id = [] }) => tool_call_id),
  )
  return unique(
    (tools ?? []).map(({ function: { name, parameters } }) => checkTool(name, parameters)),
  )
}
