// How long real OpenAPI specs take to become tools, and how that grows at ten times their size.
// Usage: npm run bench:openapi -- [spec…]
import { basename } from 'node:path'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { readDocuments } from '../src/catalog/files.js'
import { toolsFromOpenApi } from '../src/catalog/openapi/index.js'
import { parseDocuments } from '../src/catalog/parse.js'
import { encodeJson } from '../src/common/bytes.js'
import type { JsonObject } from '../src/common/json.js'
import { estimateTokens } from '../src/tool/formats.js'
import { median } from './support/numbers.js'

const SPECS = ['discord-openapi.json', 'slack-web-swagger2.json', 'twilio-taskrouter-openapi.yaml']
const COPIES = 10
const RUNS = 5

/** The spec with its paths and all that they refer to repeated, each copy under its own names. */
function repeated(spec: JsonObject, copies: number): JsonObject {
  const text = JSON.stringify(spec)
  const parts = Array.from({ length: copies }, (_, n) =>
    JSON.parse(
      text
        .replaceAll('"$ref":"#/', `"$ref":"#/x-copies/${n}/`)
        .replaceAll('"operationId":"', `"operationId":"v${n}_`),
    ),
  )
  const allPaths = parts.flatMap((part, n) =>
    Object.entries(part.paths).map(([path, item]) => [`/v${n}${path}`, item]),
  )
  const { openapi, swagger } = spec
  const shared = parts.map(({ paths, ...part }) => part)
  return { openapi, swagger, paths: Object.fromEntries(allPaths), 'x-copies': shared }
}

async function fastestMs(spec: JsonObject, file: string): Promise<number> {
  const bytes = encodeJson(spec)
  let best = Number.POSITIVE_INFINITY
  for (let run = 0; run < RUNS; run++) {
    const start = performance.now()
    await toolsFromOpenApi((await parseDocuments(bytes, file))[0]!, { file })
    best = Math.min(best, performance.now() - start)
  }
  return best
}

const given = process.argv.slice(2)
const rows = []
for (const file of given.length > 0 ? given : SPECS.map((name) => `../shared/catalogs/${name}`)) {
  const start = performance.now()
  const document = (await readDocuments(file))[0]!
  const { tools } = await toolsFromOpenApi(document, { file })
  const firstMs = performance.now() - start

  const ajv = new Ajv2020({ strictTypes: false, strictRequired: false, validateFormats: false })
  for (const { tool } of tools) ajv.compile(tool.inputSchema)
  const tokens = tools.map(({ tool }) => estimateTokens(tool.inputSchema))
  const once = await fastestMs(repeated(document.value as JsonObject, 1), file)
  const many = await fastestMs(repeated(document.value as JsonObject, COPIES), file)
  rows.push({
    spec: basename(file),
    tools: tools.length,
    'first read ms': Math.round(firstMs),
    [`time at ${COPIES}×`]: `${(many / once).toFixed(1)}×`,
    'median schema tokens': median(tokens),
    'largest schema tokens': Math.max(...tokens),
  })
}
console.table(rows)
