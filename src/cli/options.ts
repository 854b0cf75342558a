import { type Command, InvalidArgumentError, Option } from 'commander'
import { CONFIG_NAMES } from '../catalog/files.js'

/** Where snapshots are kept, and for which model. */
export interface StoreFlags {
  store?: string
  stack?: string
  model?: string
  json?: boolean
}

/** The flags of the commands that search. */
export interface SearchFlags extends StoreFlags, CatalogFlags {
  scopes?: string[]
  encoder?: 'onnx' | 'table'
}

export function addStoreOptions(command: Command): Command {
  return command
    .option('--store <where>', 'a folder, or "upstash" (default: .toolsift)')
    .addOption(new Option('--stack <name>', 'use a deployed stack’s store').conflicts('store'))
}

export const modelOption = () =>
  new Option('--model <path>', 'another ONNX model: its manifest, folder or Hugging Face id')

export const encoderOption = () =>
  new Option('--encoder <kind>', 'what embeds queries: the model, or its token table').choices([
    'onnx',
    'table',
  ])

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

/** The values of the options that `addCatalogOptions` adds. */
export interface CatalogFlags {
  catalog?: string[]
  /** False after `--no-config`. */
  config?: string | false
  strict?: boolean
}

export function addCatalogOptions(command: Command): Command {
  return command
    .option('-c, --catalog <path...>', 'files, folders and URLs of tools')
    .option('--config <file>', `a config, or an editor’s MCP file (default: ./${CONFIG_NAMES[0]})`)
    .option('--no-config', 'ignore the config in the working folder')
    .option('--strict', 'fail if a live source is down')
}

/** The values of the options that `addTeamOptions` adds. */
export interface TeamFlags {
  logQueries?: boolean
  jwtIssuer?: string
  jwtAudience?: string
  jwtScopes?: string[]
  url?: string
  origins?: string[]
}

export function addTeamOptions(command: Command): Command {
  return command
    .option('--log-queries', 'put each search’s text in its line of the log')
    .option(
      '--jwt-issuer <url>',
      'accept this issuer’s tokens beside API keys, and send MCP hosts there to sign in',
      httpUrl,
    )
    .option('--jwt-audience <text>', 'what a token’s audience may be, besides --url')
    .addOption(listOption('--jwt-scopes <list>', 'the OAuth scopes that a host should ask for'))
    .option('--url <url>', 'the server’s public address (default: the one on loopback)', httpUrl)
    .addOption(listOption('--origins <list>', 'the origins of web pages that may call'))
}

function httpUrl(value: string): string {
  if (/^https?:\/\//i.test(value) && URL.canParse(value)) return value
  throw new InvalidArgumentError('It must start with https:// or http://.')
}
