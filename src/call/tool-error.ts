/** A failure whose message is written for the model. The model reads no other error's text. */
export class ToolError extends Error {
  override readonly name = 'ToolError'
}
