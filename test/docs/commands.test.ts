import { expect, it } from 'vitest'
import { toolsift } from '../support/cli.js'
import { PAGES } from './pages.js'

const COMMAND = /(?:^|\$ |\$\(|npx |&& |\| |=\S+ |bin\/)toolsift(?:\.js)? ([^|#;&\n]+)/gm

/** The words after each `toolsift` in a page's shell blocks and inline code. */
function commandsIn({ blocks, prose }) {
  const shell = blocks.flatMap(({ language, code }) => {
    const joined = code.replaceAll('\\\n', ' ')
    if (language === 'console') return joined.match(/^\$ .+/gm) ?? []
    return ['sh', 'bash'].includes(language) ? joined : []
  })
  const inline = [...prose.matchAll(/`([^`]+)`/g)].map(([, code]) => code.replace(/\s+/g, ' '))
  return [...shell, ...inline].flatMap((code) =>
    [...code.replace(/"[^"]*"|'[^']*'/g, 'TEXT').matchAll(COMMAND)].map(([, it]) => it.split(/ +/)),
  )
}

const helps = new Map()
async function helpOf(path) {
  const key = path.join(' ')
  if (!helps.has(key)) helps.set(key, (await toolsift([...path, '--help'])).stdout)
  return helps.get(key)
}

/** The subcommands and flags among the words that `--help` does not list. */
async function unknownIn(words, path = []) {
  const [options, commands] = (await helpOf(path)).split('\nCommands:')
  const [first = '', ...rest] = words
  if (commands && /^[a-z]/.test(first))
    return commands.includes(`\n  ${first} `) ? unknownIn(rest, [...path, first]) : [first]
  // A placeholder for the command leaves no one list of flags.
  if (commands && !first.startsWith('-')) return []
  const listed = options.match(/(?<=^ {2}|^ {2}-\w, )--?\w[\w-]*/gm)
  return words
    .flatMap((it) => it.match(/(?<=^\[?)--?[a-z][\w-]*/i) ?? [])
    .filter((it) => !listed.includes(it))
}

it('shows only commands and flags that --help lists', async () => {
  expect(await unknownIn(['keys', 'create', '--stack', 'A', '--stak'])).toEqual(['--stak'])
  expect(await unknownIn(['keys', 'mint'])).toEqual(['mint'])
  expect(PAGES.flatMap(commandsIn)).not.toEqual([])
  const faults = []
  for (const page of PAGES) {
    for (const words of commandsIn(page)) {
      for (const word of await unknownIn(words))
        faults.push(`${page.path}: ${word} in toolsift ${words.join(' ')}`)
    }
  }
  expect(faults).toEqual([])
})
