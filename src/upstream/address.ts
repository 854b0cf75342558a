import type { Secrets } from './secrets.js'

/** A server that runs as a child process, and speaks over stdio. */
export interface CommandAddress {
  command: string
  args?: string[]
  /** Added to a minimal environment, such as `PATH` and `HOME`. Nothing else is inherited. */
  env?: Record<string, string>
  cwd?: string
  secrets?: Secrets
}

export interface UrlAddress {
  url: string
  /** Default: streamable HTTP, then SSE if the server refuses that. */
  type?: 'http' | 'sse'
  headers?: Record<string, string>
  secrets?: Secrets
}

export type McpAddress = CommandAddress | UrlAddress
