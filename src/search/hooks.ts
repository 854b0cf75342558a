import type { AccessHooks, Attributes, Caller } from '../access/caller.js'
import { compileRules, type Rules } from '../access/rules.js'
import { nameTool } from '../tool/name.js'
import type { NamedTool } from '../tool/tool.js'

/** Provided tools are handed over as system tools are, so scopes and purposes bind them. */
export async function provide(
  { providers = [] }: AccessHooks,
  caller: Caller,
  attributes: Attributes,
  rules: Rules,
): Promise<NamedTool[]> {
  if (providers.length === 0) return []
  const judge = compileRules(rules)
  const given = await Promise.all(providers.map((provider) => provider(caller, attributes)))
  const named = given
    .flat()
    .map((tool) => nameTool({ description: '', inputSchema: { type: 'object' }, ...tool }))
    .filter((tool) => judge({ ...tool, system: true }) === 'system')
  return [...new Map(named.map((tool) => [tool.name, tool])).values()]
}

/** A hook's answer on each tool, where anything but `true` is a no. It stays synchronous if the hook is. */
export function askOfEach(
  tools: readonly NamedTool[],
  hook: (tool: NamedTool) => boolean | PromiseLike<boolean>,
): boolean[] | Promise<boolean[]> {
  const answers = tools.map((tool) => {
    try {
      const answer = hook(tool)
      if (typeof answer === 'boolean') return answer
      return Promise.resolve(answer).then(
        (later) => later === true,
        () => false,
      )
    } catch {
      return false
    }
  })
  return answers.every((answer) => typeof answer === 'boolean') ? answers : Promise.all(answers)
}
