import { packStrings, type StringTable, stringAt } from '../common/string-table.js'

const LETTERS = 'abcdefghijklmnopqrstuvwxyz'
/** A shorter word is one edit away from too many others. */
const CORRECTABLE = /\b[A-Za-z][a-z]{4,23}\b/g
/** Standing alone: not `db` in `db-01` or `app.config`. */
const SHORT_WORD = /(?<=^|\s)[A-Za-z][A-Za-z\d]{1,6}(?=[,.?!]?(?:\s|$))/g
const SPELLING = /^[a-z]{4,25}$/

/** Whether the tools being searched use all of these words. */
export type IsKnown = (words: string) => boolean

/** Proposes, for each unknown word of a text, the known word that it may be a slip for. */
export type Speller = (text: string, isKnown: IsKnown) => Map<string, string>

/** A catalog's words: for each first letter, one string of them, the commonest first. */
export function packSpellings(counts: ReadonlyMap<string, number>): StringTable {
  const words = [...counts.keys()].filter((word) => SPELLING.test(word))
  words.sort((a, b) => counts.get(b)! - counts.get(a)! || (a < b ? -1 : 1))
  return packStrings(
    [...LETTERS].map((letter) => words.filter((word) => word[0] === letter).join(' ')),
  )
}

export function createSpeller(spellings: StringTable): Speller {
  const byLetter: string[][] = []
  return (text, isKnown) => {
    const corrections = new Map<string, string>()
    for (const typed of new Set(text.match(CORRECTABLE))) {
      const word = typed.toLowerCase()
      if (isKnown(word)) continue
      // People seldom get the first letter wrong.
      const letter = LETTERS.indexOf(word[0]!)
      byLetter[letter] ??= stringAt(spellings, letter).split(' ')
      const meant = byLetter[letter].find((known) => isOneEditApart(word, known) && isKnown(known))
      if (meant) corrections.set(word, meant)
    }
    return corrections
  }
}

/**
 * Spells out each short form whose long one the catalog uses. If the catalog uses the short one
 * too, both stay.
 */
export function expandAbbreviations(text: string, isKnown: IsKnown): string {
  return text.replace(SHORT_WORD, (typed) => {
    const word = typed.toLowerCase()
    const singular = ABBREVIATIONS.get(word.replace(/s$/, ''))
    const long = ABBREVIATIONS.get(word) ?? (singular && `${singular}s`)
    if (!long || !isKnown(long)) return typed
    return isKnown(word) ? `${typed} ${long}` : long
  })
}

export function respell(text: string, corrections: ReadonlyMap<string, string>): string {
  return text.replace(CORRECTABLE, (typed) => corrections.get(typed.toLowerCase()) ?? typed)
}

/** One letter added, dropped or changed, or two neighbours swapped. */
function isOneEditApart(a: string, b: string): boolean {
  if (Math.abs(a.length - b.length) > 1) return false
  let start = 0
  while (start < a.length && a[start] === b[start]) start++
  let [endA, endB] = [a.length, b.length]
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) {
    endA--
    endB--
  }
  const longest = Math.max(endA, endB) - start
  return (
    longest === 1 ||
    (longest === 2 && endA === endB && a[start] === b[start + 1] && a[start + 1] === b[start])
  )
}

/** Short forms that people type in place of the words that tool descriptions use. */
const ABBREVIATIONS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    acct: 'account',
    addr: 'address',
    appt: 'appointment',
    attr: 'attribute',
    auth: 'authentication',
    avg: 'average',
    cal: 'calendar',
    cert: 'certificate',
    cfg: 'configuration',
    cmd: 'command',
    conf: 'configuration',
    config: 'configuration',
    cp: 'copy',
    cred: 'credential',
    cust: 'customer',
    db: 'database',
    del: 'delete',
    dir: 'directory',
    dm: 'direct message',
    doc: 'document',
    env: 'environment',
    exec: 'execute',
    fn: 'function',
    fx: 'currency exchange',
    img: 'image',
    info: 'information',
    k8s: 'kubernetes',
    lb: 'load balancer',
    ls: 'list',
    mkdir: 'create directory',
    msg: 'message',
    mtg: 'meeting',
    mv: 'move',
    ns: 'namespace',
    org: 'organization',
    perm: 'permission',
    pg: 'postgres',
    pkg: 'package',
    pr: 'pull request',
    pwd: 'password',
    repo: 'repository',
    rm: 'remove',
    srv: 'server',
    stat: 'statistic',
    svc: 'service',
    txn: 'transaction',
    tz: 'time zone',
    usr: 'user',
    var: 'variable',
    vm: 'virtual machine',
  }),
)
