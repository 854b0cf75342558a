export interface Request {
  query: string
  profile?: string
}

export interface Target {
  url: string
  /** The code then reads the key from the environment. It never holds the key. */
  needsKey: boolean
}

export function asCurl(request: Request, { url, needsKey }: Target): string {
  return [
    `curl -s ${shellWord(`${url}/v1/search`)}`,
    ...(needsKey ? ['-H "Authorization: Bearer $TOOLSIFT_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${shellWord(JSON.stringify(request))}`,
  ].join(' \\\n  ')
}

export function asTypeScript({ query, profile }: Request, { url, needsKey }: Target): string {
  const fields = (entries: Record<string, string | undefined>) =>
    Object.entries(entries)
      .flatMap(([name, code]) => (code ? `  ${name}: ${code},\n` : []))
      .join('')
  const apiKey = needsKey ? 'process.env.TOOLSIFT_API_KEY' : undefined
  return `import { createClient } from "toolsift/client"

const client = createClient({
${fields({ url: JSON.stringify(url), apiKey })}})
const { tools } = await client.search({
${fields({ query: JSON.stringify(query), profile: JSON.stringify(profile) })}})`
}

/** Nothing is special between single quotes, so only they need care. */
function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`
}
