import { join } from 'node:path'
import { expect } from 'vitest'
import { toolsift } from '../support/cli.js'
import { folderWith } from '../support/files.js'
import { searchOver } from '../support/search.js'

/** Every scope that these tests put on a tool. */
export const SCOPES = ['dba', 'eu', 'finance', 'oncall', 'ops', 'sales', 'staff', 'x']

export const namesIn = ({ tools }) => tools.map(({ name }) => name)
export const toolIn = ({ tools }, wanted) => tools.find(({ name }) => name === wanted)
export const named = (...names) => names.map((name) => ({ name }))

/**
 * Opens a search, and gives its report and its listing. `tools` holds each tool whole, as the
 * `canAccess` hook is shown it.
 */
export async function load({ tools: inCode, ...options }) {
  const tools = []
  const canAccess = (tool) => tools.push(tool) > 0
  const search = await searchOver(inCode, { scopes: SCOPES, canAccess, ...options })
  try {
    const { tools: listed } = await search.listTools({ limit: 1000 })
    if (search.report) expect(tools, 'a tool is hidden').toHaveLength(search.report.tools)
    return { ...search.report, tools, listed }
  } finally {
    await search.close()
  }
}

export const approvalsIn = ({ listed }) => listed.map(({ approval }) => approval)

/** Where `toolsift lint` says that each tool is. It names those that have no description. */
export async function placesOf(flags, cwd) {
  const { json } = await toolsift(['lint', '--no-confusable', '--json', ...flags], { cwd })
  return Object.fromEntries(json().findings.map(({ tool, place }) => [tool, place]))
}

/** Loads one file with the given content. */
export const loadFile = (content, name = 'tools.json') =>
  load({ catalog: join(folderWith({ [name]: content }), name) })

/** The path of a `toolsift.yaml` that lies among the given files. */
export const configWith = (content, files = {}) =>
  join(folderWith({ ...files, 'toolsift.yaml': content }), 'toolsift.yaml')

export const loadConfig = (content, files, options) =>
  load({ config: configWith(content, files), ...options })

export const PETS_API = {
  openapi: '3.0.3',
  info: { title: 'Pets', version: '1' },
  servers: [{ url: 'https://pets.example.com/v1' }],
  paths: { '/pets': { get: { operationId: 'listPets', responses: {} } } },
}
