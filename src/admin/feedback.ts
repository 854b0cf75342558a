import { ToolsiftError } from '../common/errors.js'
import { readUsage, resetUsage } from '../state/feedback.js'
import type { Store } from '../store/store.js'

export interface ToolFeedback {
  name: string
  reports: number
  /** How many of them carry weight. One caller's are capped. */
  counted: number
}

/** The most reported tools first. */
export async function summariseFeedback(store: Store, model: string): Promise<ToolFeedback[]> {
  return (await readUsage(store, model))
    .map(({ tool, reports, tallies }) => ({
      name: tool,
      reports,
      counted: tallies.reduce((sum, { count }) => sum + count, 0),
    }))
    .sort((a, b) => b.reports - a.reports)
}

/** Forgets one tool's feedback, or with no tool, all of it. */
export async function forgetFeedback(store: Store, model: string, tool?: string): Promise<void> {
  if (!(await resetUsage(store, model, tool)) && tool !== undefined) {
    throw new ToolsiftError('not_found', `There is no feedback on ${JSON.stringify(tool)}.`)
  }
}
