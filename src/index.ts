export type { AccessHooks, Attributes, Caller, Provider } from './access/caller.js'
export type { Filter } from './access/rules.js'
export type { ConfigInput, SourceSettings, ToolLoader } from './catalog/config/schema.js'
export { type ErrorCode, ToolsiftError } from './common/errors.js'
export type { Progress } from './common/progress.js'
export type { Embedder } from './embedding/embedder.js'
export type { ModelManifest } from './embedding/manifest.js'
export { createOnnxEmbedder } from './embedding/onnx.js'
export { type Api, type ApiOptions, createApi } from './library/api.js'
export {
  type PublishCatalogOptions,
  previewCatalog,
  publishCatalog,
} from './library/publish-catalog.js'
export { createToolSearch, type ToolSearch, type ToolSearchOptions } from './library/tool-search.js'
export { createUpstream, type Upstream, type UpstreamOptions } from './library/upstream.js'
export type { Match } from './ranking/match.js'
export { type Evaluation, evaluate } from './search/evaluate.js'
export type { LabelledQuery } from './search/labels.js'
export type {
  Degraded,
  FoundTool,
  ListedTool,
  ListReply,
  LoadReply,
  SearchReply,
  StatusReply,
  ToolResult,
} from './search/reply.js'
export type { ListRequest, LoadRequest, SearchRequest } from './search/request.js'
export type { SearchService } from './search/service.js'
export type { BuildReport } from './snapshot/report.js'
export { createKey, type KeyGrant, listKeys, revokeKey } from './state/keys.js'
export { createFileStore } from './store/file-store.js'
export { createMemoryStore } from './store/memory-store.js'
export type { Store } from './store/store.js'
export { createUpstashStore, type UpstashStoreOptions } from './store/upstash-store.js'
export type { Definitions, Format } from './tool/formats.js'
export type { Profile } from './tool/profile.js'
export type { JsonSchema, NamedTool, Tool, ToolAnnotations, ToolInput } from './tool/tool.js'
