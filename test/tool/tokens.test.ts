import { countTokens } from 'gpt-tokenizer/encoding/o200k_base'
import { expect, it } from 'vitest'
import { estimateTokens, FORMATS } from '../../src/tool/formats.js'
import { EXAMPLE_CATALOG } from '../support/files.js'
import { searchOver } from '../support/search.js'

const search = await searchOver(undefined, { catalog: EXAMPLE_CATALOG })

it.each(FORMATS)(
  'estimates %s definitions a little above a real tokenizer’s count',
  async (format) => {
    const { tools } = await search.listTools({ format, detail: 'full', limit: 1000 })
    expect(tools).toHaveLength(search.report.tools)
    const definitions = tools.map(({ definition }) => definition)
    const ratio = estimateTokens(definitions) / countTokens(JSON.stringify(definitions))
    expect(ratio).toBeGreaterThan(1)
    expect(ratio).toBeLessThan(1.3)
  },
)
