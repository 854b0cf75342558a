import type * as z from 'zod'
import type { Caller } from '../access/caller.js'
import { ToolsiftError } from '../common/errors.js'
import { RANKING } from '../ranking/settings.js'
import { dot, unit, weightedSum } from '../ranking/vectors.js'
import type { FeedbackReply } from '../schema/replies.js'
import type { feedbackRequest } from '../schema/requests.js'
import type { Snapshot } from '../snapshot/open.js'
import { recordUsage } from '../state/feedback.js'
import type { Store } from '../store/store.js'
import { type QueryReader, readQueries } from './read-queries.js'
import { findByName, type View } from './view.js'

export interface FeedbackOptions extends QueryReader {
  store: Store
  caller: Caller
}

/** Notes that a query led to a tool's use, for the next build to learn from. */
export async function takeFeedback(
  request: z.output<typeof feedbackRequest>,
  snapshot: Snapshot,
  view: View,
  options: FeedbackOptions,
): Promise<FeedbackReply> {
  const tool = findByName(snapshot, view, request.tool)
  if (tool === undefined) throw new ToolsiftError('not_found', 'There is no tool with that name.')
  const { queries, degraded } = await readQueries(
    [request.query],
    snapshot,
    view.searchable,
    options,
  )
  const { steps, isOnlyNames } = queries[0]!
  if (isOnlyNames || degraded.includes('model_unavailable')) return { recorded: false }

  // In a query of several steps, the ones nearest the tool are the ones that were about it.
  const own = snapshot.vector(tool)
  const parts = steps.map(({ vector }) => ({
    vector: vector!,
    weight: Math.exp(dot(vector!, own) / RANKING.learning.stepFocus),
  }))
  const report = {
    model: snapshot.model,
    tool: snapshot.tool(tool).name,
    callerId: options.caller.id,
    vector: unit(weightedSum(parts)),
  }
  await recordUsage(options.store, report)
  return { recorded: true }
}
