import type { Source } from '../catalog/config/schema.js'
import { variableName, variablesIn, withoutVariables } from '../sources/resolve.js'

type Settings = Pick<Source, 'command' | 'args' | 'env' | 'url' | 'headers'>

/** A run of letters and digits too long and mixed to be a word. */
const TOKEN =
  /(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[a-z])[\w-]{20,}|\b(bearer|basic)\s+\S|^(sk|xox[a-z]|gh[a-z])[-_]/i
const URL_WITH_SECRET = /:\/\/[^/\s]*@|:\/\/\S*\?\S*=[^&\s]/
/** A number, a word, a path or a bare origin. */
const PLAIN_SETTING =
  /^(\d{0,5}|[a-z][a-z -]{0,14}\d?|[.~]*[/\\][^=:]*|[a-z]:\\.*|https?:\/\/[\w.:-]+\/?)$/i

/** Whether a header, variable or flag of this name is likely to hold a credential. */
const namesASecret = (name: string) =>
  /token|secret|passw|key|auth|credential|cookie|(^|[_-])(pat|pass|pwd|dsn)$/i.test(name)

/**
 * Puts a variable in place of each value that may be a credential, erring towards too many.
 *
 * @param needed Gains each variable that the result uses, with what the editor should set it to.
 */
export function liftSecrets(source: Source, needed: Map<string, string>): Settings {
  function keepOrLift(value: string, field: string, isSecret: (literal: string) => boolean) {
    const literal = withoutVariables(value)
    const isOnlyAScheme = literal !== value && /^\w*\s*$/.test(literal)
    if (literal === '' || isOnlyAScheme || !isSecret(literal)) {
      for (const [name, written] of variablesIn(value)) needed.set(name, written)
      return value
    }
    const [prefix, own] = [
      variableName(source.name),
      variableName(field.replace(/^(env|headers)\./, '')),
    ]
    const wanted = own.startsWith(`${prefix}_`) ? own : `${prefix}_${own}`
    let name = wanted
    for (let n = 2; needed.has(name); n++) name = `${wanted}_${n}`
    needed.set(name, `<copy from ${source.name}: ${field}>`)
    return `\${${name}}`
  }
  const liftEach = (field: string, record: Settings['headers']) =>
    typeof record === 'object' && Object.keys(record).length > 0
      ? Object.fromEntries(
          Object.entries(record).map(([key, value]) => [
            key,
            keepOrLift(
              value,
              `${field}.${key}`,
              (text) => namesASecret(key) || holdsSecret(text) || !PLAIN_SETTING.test(text),
            ),
          ]),
        )
      : undefined

  const { command, args, env, url, headers } = source
  return {
    command:
      command && keepOrLift(command, 'command', (text) => /\s/.test(text) && holdsSecret(text)),
    args: args?.map((arg, i) => {
      const flag = args[i - 1] ?? ''
      const followsSecretFlag =
        /^--?[\w-]+$/.test(flag) && namesASecret(flag) && !arg.startsWith('--')
      return keepOrLift(arg, `args.${i}`, (text) => followsSecretFlag || holdsSecret(text))
    }),
    env: liftEach('env', env),
    url: url && keepOrLift(url, 'url', holdsSecret),
    headers: liftEach('headers', headers),
  }
}

function holdsSecret(text: string): boolean {
  const assigned = [...text.matchAll(/([\w-]+)["']?(?:\s*[=:]\s*|\s+)(?=[^\s/&])/g)]
  return (
    TOKEN.test(text) ||
    URL_WITH_SECRET.test(text) ||
    assigned.some(([, name]) => namesASecret(name!))
  )
}
