import type { NamedTool } from '../../tool/tool.js'
import { codeOf, type Finding, listed, quoted } from './finding.js'

const INVISIBLE = /[^\P{Cc}\t\n\r]|\p{DI}/gu
/** Invisible characters that are part of how an emoji or a script is written. */
const IN_PLAIN_USE = new RegExp(
  [
    String.raw`(?<=\u{1f3f4})[\u{e0061}-\u{e007a}]{4,6}\u{e007f}`,
    String.raw`(?<=\p{Emoji})[\ufe0e\ufe0f]\u200d?`,
    String.raw`(?<=\p{sc=Han})\p{Variation_Selector}`,
    String.raw`(?<=[^\p{ASCII}\p{sc=Latin}\p{DI}])[\u200b-\u200f]`,
  ].join('|'),
  'gu',
)
/** These can spell out, erase or reorder text. The rest mostly come from pasting. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const DECEPTIVE = /[\b\x1b\x9b\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e01ef}]|\p{DI}{8}/u

/** Characters that a model reads and a person reviewing the catalog does not see. */
export function hiddenCharacters(tool: NamedTool): Finding[] {
  const codes = new Set<string>()
  const fields = new Set<string>()
  let isDeceptive = false

  const visit = (value: unknown, field: string) => {
    if (typeof value === 'object' && value !== null) {
      for (const entry of Object.entries(value)) for (const part of entry) visit(part, field)
    }
    if (typeof value !== 'string' || value.search(INVISIBLE) < 0) return
    const text = value.replace(IN_PLAIN_USE, '')
    for (const [character] of text.matchAll(INVISIBLE)) {
      codes.add(codeOf(character))
      fields.add(field === 'originalName' ? 'name' : field)
    }
    isDeceptive ||= DECEPTIVE.test(text)
  }
  for (const [field, value] of Object.entries(tool)) visit(value, field)

  if (codes.size === 0) return []
  const where = listed([...fields].map(quoted))
  const message = `Invisible characters in ${where}: ${listed([...codes])}. Remove them.`
  const severity = isDeceptive ? 'error' : 'advice'
  return [{ rule: 'hidden-characters', severity, tool: tool.name, message }]
}
