import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { findString, packStrings, stringAt } from '../../src/common/string-table.js'
import { keepEnds, splitSteps } from '../../src/ranking/steps.js'
import { countTokens, termsOf, wordsOf } from '../../src/ranking/words.js'

const pieces = fc.constantFrom(
  'and',
  'then',
  ' ',
  ' ',
  '\n',
  '. ',
  ', ',
  '。',
  'the',
  'send mail now',
  '天气',
  '😀',
  'x'.repeat(40),
  '\t',
  '\u00a0',
)
const anyQuery = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.array(pieces, { maxLength: 400, size: 'max' }).map((all) => all.join('')),
)

describe('words', () => {
  it.each([
    ['appTableRecord', 'app table record'],
    ['XMLParser', 'xml parser'],
    ['listURLs', 'list urls'],
    ['s3Bucket', 's3 bucket'],
    ['users.get-by_ID', 'users get by id'],
  ])('splits %s', (name, words) => {
    expect(wordsOf(name).join(' ')).toBe(words)
  })

  it('gives one term for the inflected, accented and decomposed forms of a word', () => {
    expect(termsOf('the Invoices')).toEqual(termsOf('invoice'))
    expect(termsOf('météo')).toEqual(termsOf('meteo'))
    expect(termsOf('météo'.normalize('NFD'))).toEqual(termsOf('météo'))
    expect(termsOf('погоду')).toEqual(termsOf('Погода'))
  })
})

describe('steps', () => {
  const textsOf = (query) => splitSteps(query).map(({ text }) => text)

  it('splits at sentences and clauses, and joins fragments to a neighbour', () => {
    expect(textsOf('Hi! Find the last invoice and then email it to finance. Thanks.')).toEqual([
      'Hi! Find the last invoice',
      'email it to finance. Thanks.',
    ])
    expect(textsOf('list users and groups')).toHaveLength(1)
  })

  it('drops filler for the model, but not negation, direction or acronyms', () => {
    expect(splitSteps('Could you please not copy the files from the US bucket?')[0].gist).toBe(
      'not copy files from US bucket?',
    )
  })

  it('cuts any query to its budget, into steps that are never empty or overlong', () => {
    fc.assert(
      fc.property(anyQuery, fc.integer({ min: 30, max: 512 }), (query, budget) => {
        fc.pre(/\S/.test(query))
        const steps = splitSteps(keepEnds(query, budget))
        const lengths = steps.map(({ gist }) => countTokens(gist))
        expect(Math.min(...lengths)).toBeGreaterThan(0)
        expect(Math.max(...lengths)).toBeLessThanOrEqual(100)
        expect(lengths.reduce((sum, length) => sum + length)).toBeLessThanOrEqual(budget)
      }),
      { numRuns: 500 },
    )
  })
})

it('finds every string of a packed table, in any script, and no other', () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: 'binary' }))
  fc.assert(
    fc.property(fc.uniqueArray(text), text, (strings, other) => {
      const table = packStrings(strings.sort())
      expect(strings.map((_, i) => stringAt(table, i))).toEqual(strings)
      expect(strings.map((string) => findString(table, string))).toEqual([...strings.keys()])
      expect(findString(table, other)).toBe(strings.indexOf(other))
    }),
  )
})
