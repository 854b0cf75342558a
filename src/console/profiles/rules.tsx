import type { Profile, Selector } from '../../tool/profile.js'
import { LongList } from '../parts.js'
import { describeRule, type RuleList } from './edit-profile.js'

const TITLES: [RuleList, string][] = [
  ['include', 'Includes'],
  ['exclude', 'Excludes'],
  ['pinned', 'Pins'],
]

/** The profile as it is stored, with the rules that no tick stands for. */
export function Rules({ profile, onChange }: { profile: Profile; onChange?(to: Profile): void }) {
  const lists = { ...profile, include: profile.include ?? ['*'] }
  return (
    <dl class="labelled">
      {TITLES.map(([list, title]) => {
        const rules: Selector[] = lists[list] ?? []
        const remove = (rule: Selector) =>
          onChange?.({ ...profile, [list]: rules.filter((other) => other !== rule) })
        return (
          <>
            <dt>{title}</dt>
            <dd>
              {rules.length === 0 && <span class="muted">Nothing</span>}
              <LongList class="chips" items={rules}>
                {(rule) => (
                  <li>
                    {rule === '*' ? 'every tool' : describeRule(rule)}
                    {onChange && (
                      <button
                        type="button"
                        aria-label={`Remove ${describeRule(rule)} from ${list}`}
                        onClick={() => remove(rule)}
                      >
                        ×
                      </button>
                    )}
                  </li>
                )}
              </LongList>
            </dd>
          </>
        )
      })}
    </dl>
  )
}
