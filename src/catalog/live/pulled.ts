import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as z from 'zod'
import { textId } from '../../common/hash.js'
import { validate } from '../../common/validate.js'
import { httpOperationSchema } from '../../tool/http-operation.js'
import type { Config, Source } from '../config/config.js'
import { PULLED_FOLDER } from '../config/names.js'
import { readDocuments } from '../files.js'
import { readTool } from '../read-tool.js'
import { addressIdOf, type Listing, withoutPrivileges } from './listing.js'

const pulledSchema = z.object({
  addressId: z.string(),
  baseUrl: z.string().optional(),
  tools: z.array(z.looseObject({ http: httpOperationSchema.optional() })),
})

/** Where a source's pulled tools are kept. Only a config in a file has such a place. */
export function pulledFileOf({ name, unnamed }: Source, { file }: Config): string | undefined {
  if (file === undefined || unnamed) return undefined
  // Lower case only, since two names may differ in a way that the file system ignores.
  const readable = name
    .toLowerCase()
    .replace(/[^a-z0-9_-]+/g, '-')
    .slice(0, 64)
  const stem = readable === name ? name : `${readable}.${textId(name).slice(0, 8)}`
  return join(dirname(file), PULLED_FOLDER, `${stem}.json`)
}

export function pulledTextOf(source: Source, { baseUrl, tools }: Listing): string {
  const content = { source: source.name, addressId: addressIdOf(source), baseUrl, tools }
  return `${JSON.stringify(content, undefined, 2)}\n`
}

/** The source's pulled tools, unless there are none or they came from another address. */
export async function readPulled(source: Source, config: Config): Promise<Listing | undefined> {
  const file = pulledFileOf(source, config)
  if (!file || !existsSync(file)) return undefined
  const { value, locate } = (await readDocuments(file))[0]!
  const { addressId, baseUrl, tools } = validate(pulledSchema, value, 'invalid_catalog', file)
  if (addressId !== addressIdOf(source)) return undefined
  return {
    baseUrl,
    tools: tools.flatMap(({ http, ...entry }, i) => {
      const tool = readTool(entry, () => locate(['tools', i]))
      return tool ? [{ ...withoutPrivileges(tool), ...(http && { http }) }] : []
    }),
  }
}
