import fc from 'fast-check'
import { expect, it } from 'vitest'
import { compileRules } from '../../src/access/rules.js'
import {
  addTools,
  pinTool,
  removeTools,
  ruledBy,
  standingIn,
} from '../../src/console/profiles/edit-profile.js'

const TOOLS = ['mail', 'chat'].flatMap((source) =>
  [
    { originalName: 'send', category: 'Write', tags: ['risky'] },
    { originalName: 'list', category: 'Read' },
    { originalName: 'ping' },
  ].map((tool) => ({ ...tool, source, name: `${source}__${tool.originalName}` })),
)
const patterns = ['*', 'mail__*', '*SEND', 'CHAT__list', ...TOOLS.map(({ name }) => name)]
const facets = [{ source: 'Mail' }, { category: 'read' }, { tag: 'RISKY' }]
const some = (rules) => fc.option(fc.subarray(rules, { maxLength: 3 }), { nil: undefined })
const profiles = fc.record({
  include: some([...patterns, ...facets]),
  exclude: some([...patterns, ...facets]),
  pinned: some(patterns),
})
const forAll = (check) => fc.assert(fc.property(profiles, fc.constantFrom(...TOOLS), check))

function served(profile) {
  const judge = compileRules({ scopes: [], profiles: [profile] })
  return TOOLS.map((tool) => judge(tool).replace('profile', 'outside'))
}
const withOnly = (profile, changes, to) =>
  served(profile).map((standing, i) => (changes(TOOLS[i]) ? to : standing))

it('previews exactly what the server would give', () => {
  forAll((profile) => {
    expect(TOOLS.map(standingIn(profile))).toEqual(served(profile))
  })
})

it('changes the one tool that is unticked, ticked or pinned, and no other', () => {
  forAll((profile, tool) => {
    const isIt = (other) => other === tool
    const unticked = removeTools(profile, [tool])
    expect(served(unticked)).toEqual(withOnly(profile, isIt, 'outside'))
    if (ruledBy(profile.exclude)(tool)) return
    const back = ruledBy(profile.pinned)(tool) ? 'pinned' : 'searchable'
    expect(served(addTools(unticked, [tool]))).toEqual(withOnly(profile, isIt, back))
    expect(served(pinTool(profile, tool, true))).toEqual(withOnly(profile, isIt, 'pinned'))
  })
})

it('takes out a whole group, and no tool beside it', () => {
  forAll((profile, { source }) => {
    const inGroup = (tool) => tool.source === source
    expect(served(removeTools(profile, TOOLS.filter(inGroup), { source }))).toEqual(
      withOnly(profile, inGroup, 'outside'),
    )
  })
})
