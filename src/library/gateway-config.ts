import { ToolsiftError } from '../common/errors.js'
import { textId } from '../common/hash.js'
import { type LocalConfig, readLocalConfig } from './upstream-config.js'

/** Given to every server that a gateway starts. A script that wraps the gateway passes it on. */
const INSIDE_GATEWAY = 'TOOLSIFT_INSIDE_GATEWAY'

/** The config as the gateway runs it, with an id that changes only if its meaning does. */
export async function readGatewayConfig(file: string): Promise<{ local: LocalConfig; id: string }> {
  if (process.env[INSIDE_GATEWAY]) {
    const message = 'This server is a toolsift gateway, which a gateway never starts.'
    throw new ToolsiftError('invalid_catalog', message)
  }
  const local = await readLocalConfig({ config: file })
  const { sources, overlays, profiles } = local.config
  for (const source of sources) {
    if (source.command) source.env = { ...source.env, [INSIDE_GATEWAY]: '1' }
  }
  const { tools, baseUrls = [] } = local.own
  const meaning = [sources, overlays, [...profiles], tools, [...baseUrls]]
  return { local, id: textId(JSON.stringify(meaning)) }
}
