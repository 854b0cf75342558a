/** The request behind a tool that was made from an OpenAPI operation. */
export interface HttpOperation {
  /** In upper case. */
  method: string
  /** With `{placeholders}`, under the source's base URL. */
  path: string
}
