import { writeFile } from 'node:fs/promises'
import { configJsonSchema } from '../src/catalog/config/schema.js'

await writeFile('toolsift.schema.json', JSON.stringify(configJsonSchema()))
