import { RE2JS } from 're2js'

export interface Matcher {
  test(text: string): boolean
  /** The most work for each character of a text. Undefined if there is no such bound. */
  size?: number
}

/**
 * Compiles a schema's patterns to run in linear time, since JavaScript's own engine can take years
 * over `^(\w+\s?)*$`. One that RE2 cannot run, as with a backreference, is left out.
 *
 * @param isTrusted The patterns are the application's own code, so JavaScript runs those that are left.
 */
export function compilePatterns(
  patterns: readonly string[],
  { isTrusted }: { isTrusted: boolean },
): Map<string, Matcher> {
  const matchers = new Map<string, Matcher>()
  for (const pattern of new Set(patterns)) {
    try {
      matchers.set(pattern, linearMatcher(pattern))
    } catch {
      if (!isTrusted) continue
      const native = new RegExp(pattern, 'u')
      matchers.set(pattern, { test: (text) => native.test(text) })
    }
  }
  return matchers
}

/** RE2 has no lookahead, but one that leads a pattern, as for a password or an address, is a test of its own. */
function linearMatcher(pattern: string): Matcher {
  const end = /^\^\(\?[=!]/.test(pattern) ? endOfFirstGroup(pattern) : undefined
  if (end === undefined) {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern))
    return { test: (text) => compiled.test(text), size: compiled.programSize() }
  }
  const ahead = linearMatcher(`^(?:${pattern.slice(4, end)})`)
  const rest = linearMatcher(`^${pattern.slice(end + 1)}`)
  return {
    test: (text) => ahead.test(text) === (pattern[3] === '=') && rest.test(text),
    size: ahead.size! + rest.size!,
  }
}

/** Undefined if the pattern is a choice at its top level, since then no group binds all of it. */
function endOfFirstGroup(pattern: string): number | undefined {
  let [depth, end]: [number, number?] = [0]
  for (const { 0: token, index } of pattern.matchAll(/\\.|\[(?:\\.|[^\]\\])*\]|[(|)]/gs)) {
    if (token === '|' && depth === 0) return undefined
    if (token === '(') depth++
    if (token === ')' && --depth === 0) end ??= index
  }
  return end
}
