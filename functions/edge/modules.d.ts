// What the Workers runtime supplies. `toolsift worker` writes the two files beside the bundle.

declare module 'cloudflare:workers' {
  export function waitUntil(work: Promise<unknown>): void
}

declare module '*/scan.wasm' {
  const compiled: WebAssembly.Module
  export default compiled
}

declare module '*/token-table.bin' {
  const content: ArrayBuffer
  export default content
}
