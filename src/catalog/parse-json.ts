import { type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser'
import stripJsonComments from 'strip-json-comments'
import { ToolsiftError } from '../common/errors.js'
import { tooDeep } from '../common/json.js'
import { parseExactly } from '../common/large-integers.js'
import { LIMITS } from '../common/limits.js'
import { type Document, lineAndColumnIn } from './document.js'

const LENIENT = { allowTrailingComma: true }
const BLANK_OR_COMMENT = /^\s*(\/\/.*|\/\*[^*]*\*\/\s*)?$/

/** Reads JSON or JSON Lines. Comments and trailing commas are allowed in both. */
export function parseJson(text: string, file: string): Document[] {
  const whole = tryJson(text)
  if (whole !== undefined) return [documentOf(whole, text, file)]

  const lines = text
    // Files that were joined keep their byte-order marks.
    .split(/(?:\r\n?|\n)\ufeff?/)
    .map((line, i) => ({ line, number: i + 1 }))
    .filter(({ line }) => !BLANK_OR_COMMENT.test(line))
  const [first = '', second = ''] = lines.slice(0, 2).map(({ line }) => line)
  if (!isWholeValue(withoutLastComma(first).trim())) {
    // A fault in the first of many lines is still reported on that line.
    const isLines = isWholeValue(second) && !/[[{]\s*$/.test(first) && !tryLenientJson(text)
    if (!isLines) return [parseLeniently(text, file)]
  }
  return lines.map(({ line, number }) => parseLeniently(withoutLastComma(line), file, number))
}

function isWholeValue(line: string): boolean {
  return /^[[{]/.test(line) && tryLenientJson(line) !== undefined
}

function withoutLastComma(line: string): string {
  const trimmed = line.trimEnd()
  return trimmed.endsWith(',') ? trimmed.slice(0, -1) : line
}

function parseLeniently(text: string, file: string, firstLine = 1): Document {
  const value = tryLenientJson(text)
  if (value === undefined) throw syntaxError(text, file, firstLine)
  return documentOf(value, text, file, firstLine)
}

function tryLenientJson(text: string): unknown {
  return tryJson(text) ?? tryJson(stripJsonComments(text, { trailingCommas: true }))
}

function tryJson(text: string): unknown {
  try {
    return parseExactly(text)
  } catch {
    return undefined
  }
}

function documentOf(value: unknown, text: string, file: string, firstLine = 1): Document {
  // Made on first use, since JSON Lines has a document for every line.
  let locate: Document['locate'] | undefined
  return {
    value,
    locate(path) {
      locate ??= locatorOf(text, file, firstLine)
      return locate(path)
    },
  }
}

function locatorOf(text: string, file: string, firstLine: number): Document['locate'] {
  const root = parseTree(text, [], LENIENT)
  const positionOf = lineAndColumnIn(text, file, firstLine)
  // The parser's own look-up scans an object's keys, and lint asks about every path of a spec.
  const members = new Map<Node, Map<unknown, Node | undefined>>()
  const inside = (node: Node, step: string | number) => {
    if (node.type !== 'object') return node.children?.[Number(step)]
    if (!members.has(node)) {
      const pairs = node.children!.map(
        ({ children: [key, value] = [] }) => [key?.value, value] as const,
      )
      members.set(node, new Map(pairs))
    }
    return members.get(node)!.get(step)
  }
  return (path) =>
    positionOf(path.reduce((node, step) => node && inside(node, step), root)?.offset ?? 0)
}

/** `JSON.parse` keeps only the last of two equal keys, which could drop an access rule unseen. */
export function refuseRepeatedKeys(text: string, file: string): void {
  const open: Set<string>[] = []
  visit(
    text,
    {
      onObjectBegin: () => void open.push(new Set()),
      onObjectEnd: () => void open.pop(),
      onObjectProperty(key, offset) {
        if (open.at(-1)!.has(key)) {
          throw new ToolsiftError(
            'invalid_catalog',
            `${lineAndColumnIn(text, file)(offset)}: the key ${JSON.stringify(key)} is repeated. Merge the two.`,
          )
        }
        open.at(-1)!.add(key)
      },
    },
    LENIENT,
  )
}

/** `JSON.parse` does not always say where it failed. This slower parser does. */
function syntaxError(text: string, file: string, firstLine: number): ToolsiftError {
  const fault = (offset: number, what: string) =>
    new ToolsiftError(
      'invalid_catalog',
      `${lineAndColumnIn(text, file, firstLine)(offset)}: not valid JSON: ${what}.`,
    )
  const checkDepth = (
    _offset: number,
    _length: number,
    _line: number,
    _column: number,
    path: () => unknown[],
  ) => {
    if (path().length > LIMITS.nesting) throw tooDeep(file, 'invalid_catalog')
  }
  const onError = (code: number, offset: number) => {
    throw fault(
      offset,
      printParseErrorCode(code)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase(),
    )
  }
  visit(text, { onObjectBegin: checkDepth, onArrayBegin: checkDepth, onError }, LENIENT)
  return fault(0, 'it holds a character that JSON does not allow')
}
