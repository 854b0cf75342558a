// The package as users get it. Source run through tsx is slower, since tsx names every closure.
const built = (path: string) => import(new URL(`../../dist/${path}`, import.meta.url).href)

export const toolsift: typeof import('../../src/index.js') = await built('index.js')
export const agent: typeof import('../../src/agent/index.js') = await built('agent/index.js')
