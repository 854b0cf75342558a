export type { BuilderProps, ToolSearchApiProps } from './props.js'
export { ToolSearchApi } from './tool-search-api.js'
