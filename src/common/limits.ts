/** Every stated limit on input. `docs/api.md` lists them for users. */
export const LIMITS = {
  requestBytes: 1024 * 1024,
  queries: 16,
  results: 100,
  names: 1000,
  /** A page of tools ends here, so that Lambda can send it even with every character escaped. */
  pageBytes: 2.5 * 1024 * 1024,
  /** Inference blocks the event loop, so the text is capped in place of the time. */
  embeddedTokens: 512,
  catalogFileBytes: 100 * 1024 * 1024,
  /** Unpacked. The builder has 512 MB of disk. */
  archiveBytes: 256 * 1024 * 1024,
  archiveFiles: 20_000,
  tools: 200_000,
  nesting: 128,
  /** For one tool, in the examples file. */
  examples: 50,
  exampleCharacters: 500,
  /** The reply to an OpenAPI tool's request, after decompression. */
  httpReplyBytes: 10 * 1024 * 1024,
} as const
