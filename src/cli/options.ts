import { InvalidArgumentError, Option } from 'commander'

/** The values of the options that several commands share. */
export interface SharedOptions {
  catalog?: string[]
  store: string
  model?: string
  scopes?: string[]
  json?: boolean
}

export const catalogOption = () =>
  new Option('-c, --catalog <path...>', 'files and folders of tools')

export const storeOption = () =>
  new Option('--store <folder>', 'where snapshots and vectors are kept').default('.toolsift')

export const modelOption = () =>
  new Option('--model <path>', 'another ONNX model: its manifest or folder')

export const scopesOption = () => listOption('--scopes <list>', 'scopes to hold')

export const jsonOption = () => new Option('--json', 'print JSON')

/** Takes `--tag a,b` and `--tag a --tag b` alike. */
export function listOption(flags: string, description: string): Option {
  return new Option(flags, `${description} (comma-separated)`).argParser(
    (value, earlier: string[] = []) => [
      ...earlier,
      ...value
        .split(',')
        .map((item) => item.trim())
        .filter(Boolean),
    ],
  )
}

export function numberFrom(
  least: number,
  most: number,
  { whole = false } = {},
): (value: string) => number {
  return (value) => {
    const number = value.trim() === '' ? Number.NaN : Number(value)
    if (number >= least && number <= most && (!whole || Number.isInteger(number))) return number
    throw new InvalidArgumentError(
      `It must be a ${whole ? 'whole ' : ''}number from ${least} to ${most}.`,
    )
  }
}
