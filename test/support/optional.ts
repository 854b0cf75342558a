import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { describe, it } from 'vitest'

/** A suite that needs a program on PATH. Without it the suite is skipped, or fails under CI. */
export function describeWith(program, title, body) {
  const folders = (process.env.PATH ?? '').split(delimiter)
  if (folders.some((folder) => existsSync(join(folder, program)))) return describe(title, body)

  const reason = `${program} is not on PATH`
  describe(title, () => {
    it(`needs ${program}`, ({ skip }) => {
      if (process.env.TOOLSIFT_TEST_ALL === '1') {
        throw new Error(`${reason}, and TOOLSIFT_TEST_ALL=1 lets no suite be skipped.`)
      }
      // Reporters may hide both a skip's note and `console`.
      process.stderr.write(`Skipped "${title}": ${reason}.\n`)
      skip(reason)
    })
  })
}
