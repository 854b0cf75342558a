import fc from 'fast-check'
import { expect, it } from 'vitest'
import { nameTool } from '../../src/tool/name.js'
import { findByPattern, matchesAny, mayMatchSource } from '../../src/tool/pattern.js'

it.each([
  ['git__*', 'git', 'git_status', true],
  ['git__*', 'github', 'status', false],
  ['*delete*', 'admin', 'DeleteUser', true],
  ['api__users.list', 'api', 'users.list', true],
  ['api__users.list', 'api', 'users_list', false],
  ['*_purge', 'api', `${'long_'.repeat(20)}purge`, true],
  ['*caf\u00e9*', 'menu', 'list_cafe\u0301s', true],
  ['ΟΔΟΣ*', undefined, 'ΟΔΟΣΑ', true],
  ['ab*ba', undefined, 'aba', false],
  [`${'*a'.repeat(40)}b`, undefined, 'a'.repeat(400), false],
])('tries %s on source %s and name %s', (pattern, source, name, expected) => {
  expect(matchesAny([pattern])(nameTool({ source, name }))).toBe(expected)
})

it('agrees with a regular expression, one tool at a time and over a list', () => {
  const text = fc.stringMatching(/^[aAb_]{1,5}$/)
  const tools = fc.array(fc.record({ source: text, name: text }).map((tool) => nameTool(tool)))
  fc.assert(
    fc.property(fc.stringMatching(/^[aB_*]{1,6}$/), tools, (pattern, tools) => {
      const regex = new RegExp(`^${pattern.replaceAll('*', '.*')}$`, 'i')
      const expected = tools.map(
        (it) => regex.test(it.name) || regex.test(`${it.source}__${it.originalName}`),
      )
      const found = findByPattern(tools)(pattern)
      expect(tools.map(matchesAny([pattern]))).toEqual(expected)
      expect(tools.map((_, i) => found.includes(i))).toEqual(expected)
    }),
    { numRuns: 1000 },
  )
})

it.each([
  ['git__push', true],
  ['git_push', true],
  ['gi*', true],
  ['*push', true],
  ['github__push', false],
  ['mail__*', false],
])('knows whether %s could match a tool of git', (pattern, expected) => {
  expect(mayMatchSource(pattern, 'git')).toBe(expected)
})
