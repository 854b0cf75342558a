export type { Attributes, Caller } from '../access/caller.js'
export type { ApprovalAnswer, ApprovalDecision, ApprovalRequest } from '../call/approval.js'
export type { Call, Middleware, ToolCall } from '../call/call-path.js'
export type { FailureCode } from '../call/outcome.js'
export { ToolError } from '../call/outcome.js'
export type { RunnableTool, ToolContext, ToolReference, ToolRunner } from '../call/runnable.js'
export { ToolsiftError } from '../common/errors.js'
export { type ToolSpec, toDefinition } from '../tool/formats.js'
export type { Adapter, Turn } from './adapters/adapter.js'
export {
  type DefinedTool,
  defineTool,
  exportCatalog,
  type LocalTool,
  type Services,
  type ToolOptions,
} from './define-tool.js'
export { withFixedTools } from './fixed-tools.js'
export type { Step } from './history.js'
export type { ToolboxState } from './loaded-tools.js'
export { remoteUpstream } from './remote-upstream.js'
export type { ToolboxSearch } from './resolver.js'
export type { ToolboxOptions } from './toolbox.js'
export {
  createToolbox,
  type RunOptions,
  type ToolAnswer,
  type Toolbox,
} from './toolbox.js'
