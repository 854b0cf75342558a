import type { ComponentChildren } from 'preact'
import { isObject } from '../../common/json.js'
import type { ToolResult } from '../../schema/replies.js'
import { Badge } from '../parts.js'

interface HeadingProps {
  tool: ToolResult
  /** More badges. */
  children?: ComponentChildren
}

export function ToolHeading({ tool, children }: HeadingProps) {
  return (
    <span class="tool">
      <span class="row">
        <code class="name">{breakable(tool.name)}</code>
        {tool.category && <Badge>{tool.category}</Badge>}
        {tool.approval && <Badge>needs approval</Badge>}
        {children}
      </span>
      <span class="description" dir="auto">
        {tool.definition.description}
      </span>
    </span>
  )
}

/** The arguments at a glance, then all that a model is sent. */
export function Definition({ tool: { definition, http } }: { tool: ToolResult }) {
  const { properties, required } = definition.inputSchema
  const fields = Object.entries(isObject(properties) ? properties : {})
  return (
    <div class="stack definition">
      {http && (
        <code>
          {http.method} {http.path}
        </code>
      )}
      {fields.length > 0 && (
        <dl class="arguments">
          {fields.map(([name, schema]) => (
            <>
              <dt>
                <code>{name}</code> <span class="muted">{textAt(schema, 'type')}</span>{' '}
                {Array.isArray(required) && required.includes(name) && <Badge>required</Badge>}
              </dt>
              <dd>{textAt(schema, 'description')}</dd>
            </>
          ))}
        </dl>
      )}
      <pre>{JSON.stringify(definition, undefined, 2)}</pre>
    </div>
  )
}

/** Lets a long name wrap after an underscore. */
const breakable = (name: string) => name.split(/(?<=_)(?!_)/).flatMap((part) => [part, <wbr />])

/** A catalog can put anything anywhere in a schema. */
function textAt(schema: unknown, keyword: string): string {
  const values = isObject(schema) ? [schema[keyword]].flat() : []
  return values.filter((value) => typeof value === 'string').join(' | ')
}
