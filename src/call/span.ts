import { SpanStatusCode, trace } from '@opentelemetry/api'
import type { Finished } from './outcome.js'

/**
 * Runs a call in a span, named as OpenTelemetry's GenAI conventions ask. Arguments and results
 * stay out of it, since they may be private.
 */
export function inToolSpan<Output>(
  { id, name, description }: { id: string; name: string; description?: string },
  work: () => Promise<Finished<Output>>,
): Promise<Finished<Output>> {
  const attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': name,
    'gen_ai.tool.call.id': id,
    'gen_ai.tool.type': 'function',
    'gen_ai.tool.description': description,
  }
  return trace
    .getTracer('toolsift')
    .startActiveSpan(`execute_tool ${name}`, { attributes }, async (span) => {
      try {
        const finished = await work()
        if (finished.status === 'failed') {
          span.setAttribute('error.type', finished.code).setStatus({ code: SpanStatusCode.ERROR })
        }
        return finished
      } finally {
        span.end()
      }
    })
}
