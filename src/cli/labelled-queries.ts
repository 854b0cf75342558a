import { readDocuments } from '../catalog/files.js'
import { ToolsiftError } from '../common/errors.js'
import { validate } from '../common/validate.js'
import { type LabelledQuery, labelledQuery } from '../search/labels.js'

/** Reads `{query, tools}` entries from JSON Lines, or from a JSON or YAML list. */
export async function readLabelledQueries(file: string): Promise<LabelledQuery[]> {
  const queries = (await readDocuments(file)).flatMap(({ value, locate }) => {
    const entries: unknown[] = Array.isArray(value) ? value : [value]
    return entries.map((entry, i) => {
      const place = () => locate(entries === value ? [i] : [])
      return { ...validate(labelledQuery, entry, 'invalid_request', place), place }
    })
  })
  if (queries.length === 0) throw new ToolsiftError('invalid_request', `${file} holds no queries.`)
  return queries
}
