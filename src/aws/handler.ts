import { handle, type LambdaContext, type LambdaEvent } from '@hono/aws-lambda'
import { endsWithin } from '../common/deadline.js'
import { STATUS } from '../common/errors.js'
import type { Api } from '../http/app.js'

/** Lambda throws away a start that takes 10 s, and begins it again. */
const WARM_UP_MS = 5000
const MOST_REPLY_BYTES = 6 * 1024 * 1024

/** Waits a while for what a first request will need. Whatever fails here is tried again by a request, which reports it. */
export const warmUp = (...work: Promise<unknown>[]) =>
  endsWithin(WARM_UP_MS, Promise.allSettled(work))

/** An app as a function behind API Gateway, which would answer a reply that is too large with a bare 500. */
export function lambdaHandler(
  api: Api,
): (event: LambdaEvent, context: LambdaContext) => Promise<unknown> {
  const answer = handle(api)
  return async (event, context) => {
    const reply = await answer(event, context)
    // No character takes more than six bytes once it is escaped.
    if (
      6 * reply.body.length < MOST_REPLY_BYTES ||
      Buffer.byteLength(JSON.stringify(reply)) <= MOST_REPLY_BYTES
    )
      return reply
    const message =
      'The reply is over Lambda’s limit of 6 MB. Ask for less. If this was a call, it has taken effect.'
    const body = JSON.stringify({ error: { code: 'reply_too_large', message } })
    return {
      statusCode: STATUS.reply_too_large,
      headers: { 'content-type': 'application/json' },
      body,
    }
  }
}
