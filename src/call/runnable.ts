import type { Attributes, Caller } from '../access/caller.js'
import type { JsonObject } from '../common/json.js'
import type { NamedTool } from '../tool/tool.js'

/** What a tool is given beside its arguments. The model sees none of it. */
export interface ToolContext<Services = unknown> {
  services: Services
  /** Aborts when the call is cancelled or runs out of time. */
  signal: AbortSignal
  caller: Caller
  attributes: Attributes
  /** The id that the model gave this call. */
  callId: string
}

/** The input for `run`, or what is wrong with the arguments, one line for each fault. */
export type Checked<Input = unknown> =
  | {
      input: Input
      /** The schema could not be applied, so the arguments pass as they are. */
      isUnchecked?: boolean
    }
  | { faults: string[] }

/** A tool, with the means to run it. */
export interface RunnableTool<Services = unknown> extends NamedTool {
  /** Default: the arguments are checked against `inputSchema`, and passed on as they are. */
  validate?(args: JsonObject): Checked | Promise<Checked>
  /** Default: `approval`. */
  needsApproval?(input: unknown, context: ToolContext<Services>): boolean | Promise<boolean>
  /** Default: the call path's. */
  timeoutMs?: number
  run(input: unknown, context: ToolContext<Services>): unknown
  /**
   * Takes from a result what a model should read as text, such as the text of an MCP result. It
   * may throw a `ToolError`. Default: the whole result.
   */
  forModel?(result: unknown): unknown
}

/** A tool as a search gave it, or only its name when the search cannot be asked. */
export type ToolReference = Pick<NamedTool, 'name'> &
  Partial<Pick<NamedTool, 'originalName' | 'source' | 'approval' | 'http'>> & {
    definition?: Pick<NamedTool, 'description' | 'inputSchema' | 'annotations'>
  }

/** Runs imported tools. */
export interface ToolRunner {
  /** The sources whose tools it runs. */
  readonly sources: readonly string[]
  /**
   * The tool as the current config has it, or undefined if that cannot run it. It is asked about
   * every tool that is found or listed, so it should not connect to anything.
   */
  resolve(tool: ToolReference): RunnableTool | undefined | Promise<RunnableTool | undefined>
  close(): Promise<void>
}
