import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { expect, it } from 'vitest'
import { loadCatalog } from '../../src/build/open-catalog.js'
import { estimateTokens, FORMATS, toDefinition } from '../../src/tool/formats.js'
import { EXAMPLE_CATALOG } from '../support/files.js'

const { tools } = await loadCatalog({ catalog: EXAMPLE_CATALOG })

it.each(FORMATS)('estimates %s definitions a little above a real tokenizer’s count', (format) => {
  const definitions = tools.map((tool) => toDefinition(tool, format))
  const ratio = estimateTokens(definitions) / countTokens(JSON.stringify(definitions))
  expect(ratio).toBeGreaterThan(1)
  expect(ratio).toBeLessThan(1.3)
})
