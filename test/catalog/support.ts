import { join } from 'node:path'
import { loadCatalog } from '../../src/build/open-catalog.js'
import { folderWith } from '../support/files.js'

export const namesIn = ({ tools }) => tools.map(({ name }) => name)
export const toolIn = ({ tools }, wanted) => tools.find(({ name }) => name === wanted)
export const named = (...names) => names.map((name) => ({ name }))

/** Loads one file with the given content. */
export const loadFile = (content, name = 'tools.json') =>
  loadCatalog({ catalog: join(folderWith({ [name]: content }), name) })

/** Loads a `toolsift.yaml` that lies among the given files. */
export const loadConfig = (content, files = {}, options = {}) =>
  loadCatalog({
    config: join(folderWith({ ...files, 'toolsift.yaml': content }), 'toolsift.yaml'),
    ...options,
  })

export const PETS_API = {
  openapi: '3.0.3',
  info: { title: 'Pets', version: '1' },
  servers: [{ url: 'https://pets.example.com/v1' }],
  paths: { '/pets': { get: { operationId: 'listPets', responses: {} } } },
}
