export type { AccessHooks, Attributes, Caller, Provider } from './access/caller.js'
export type { Filter } from './access/rules.js'
export type { ConfigInput, SourceSettings, ToolLoader } from './catalog/config/schema.js'
export type { Degraded } from './common/errors.js'
export { type ErrorCode, ToolsiftError } from './common/errors.js'
export type { Progress } from './common/reporting.js'
export type { Embedder } from './embedding/embedder.js'
export type { ModelManifest } from './embedding/model.js'
export { createOnnxEmbedder } from './embedding/onnx.js'
export type { Api } from './http/app.js'
export type { JwtOptions } from './http/jwt.js'
export type { RequestEntry } from './http/observe.js'
export {
  type PublishCatalogOptions,
  previewCatalog,
  publishCatalog,
} from './publish.js'
export type { LabelledQuery } from './quality/evaluate.js'
export { type Evaluation, evaluate } from './quality/evaluate.js'
export type { Match } from './ranking/match.js'
export type {
  BuildReport,
  FoundTool,
  ListedTool,
  ListReply,
  LoadReply,
  SearchReply,
  StatusReply,
  ToolResult,
} from './schema/replies.js'
export type { ListRequest, LoadRequest, SearchRequest } from './schema/requests.js'
export type { SearchService } from './search/service.js'
export { createUpstream, type Upstream, type UpstreamOptions } from './sources/upstream.js'
export { createKey, type KeyGrant, listKeys, revokeKey } from './state/keys.js'
export { createFileStore } from './store/file-store.js'
export { createMemoryStore } from './store/memory-store.js'
export type { Store } from './store/store.js'
export { createUpstashStore, type UpstashStoreOptions } from './store/upstash-store.js'
export type { Definitions, Format } from './tool/formats.js'
export type { Profile } from './tool/profile.js'
export type { JsonSchema, NamedTool, Tool, ToolAnnotations, ToolInput } from './tool/tool.js'
export {
  type ApiOptions,
  createApi,
  createToolSearch,
  type ToolSearch,
  type ToolSearchOptions,
} from './tool-search.js'
