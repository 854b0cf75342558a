import type { JwtOptions } from '../http/jwt.js'
/** Where a deployment keeps its snapshots and keys. */
export interface StoreSettings {
  /** The SSM parameter that holds the Upstash URL and token. */
  upstashParameter: string
  keyPrefix: string
}

/** What the command line needs to know of a deployment. */
export interface StackSettings extends StoreSettings {
  url: string
  /** Absent when the stack has no builder. */
  bucket?: string
}

export interface FunctionSettings extends StoreSettings {
  stack: string
}

export interface SearchSettings extends FunctionSettings {
  /** Whether `hooks.mjs` lies beside the function. */
  hooks: boolean
  jwt?: JwtOptions
  origins?: string[]
  /** Whether the stack has a call function. */
  run?: boolean
  storeCache?: boolean
  logQueries?: boolean
  logArguments?: boolean
}

export interface BuildSettings extends FunctionSettings {
  bucket: string
  /** The SSM path under which `${NAME}` is looked up. */
  variablesPath: string
}

export type CallSettings = SearchSettings & BuildSettings

/** The stack output that holds `StackSettings` as JSON. */
export const SETTINGS_OUTPUT = 'ToolsiftSettings'
/** The variable that holds a function's settings as JSON. None of them is secret. */
export const SETTINGS_VARIABLE = 'TOOLSIFT_SETTINGS'
/** The catalog in the stack's bucket, and the one that the last deployment replaced. */
export const ARCHIVE_KEY = 'catalog.zip'
export const PREVIOUS_ARCHIVE_KEY = 'previous.zip'
/** The package in the layer that holds the model and its `manifest.json`. */
export const MODEL_PACKAGE = 'toolsift-model'
/** The model's phrasebook, beside the builder's code. */
export const PHRASEBOOK_FILE = 'phrasebook.bin'
/** Lambda gives a function one core for each this many MB. */
export const MEMORY_PER_CORE = 1769

export const METRIC_NAMESPACE = 'Toolsift'

export type MetricName =
  'Degraded' | 'NoMatch' | 'Calls' | 'CallsFailed' | 'Tools' | 'Embedded' | 'SourcesDown'
