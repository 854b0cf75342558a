import { realpath } from 'node:fs/promises'
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { unescape as percentDecode } from 'node:querystring'
import { messageOf, ToolsiftError } from '../../common/errors.js'
import { isObject, type JsonObject } from '../../common/json.js'
import { LIMITS } from '../../common/limits.js'
import { resolveLocalRef } from '../../tool/schema.js'
import type { Document, JsonPath } from '../document.js'
import { readDocuments } from '../files.js'

/** Follows the `$ref`s of a spec and of the files that it names. */
export interface References {
  /** The other files that were read. */
  files: string[]
  /** The object at the end of a chain of references, under the keys written beside them. */
  follow(value: unknown): JsonObject | undefined
  /**
   * The links of that chain, from `value` to the object at its end. A schema can do without a
   * target that is missing or on the network, so that gives a warning and an empty last link.
   */
  schemaChain(value: JsonObject): JsonObject[]
}

/** Why a reference cannot be followed. */
interface Fault {
  fault: string
  /** Whether even a schema cannot do without it. */
  fatal: boolean
}

interface Link {
  target: Document | Fault
  pointer: string
  place: () => string
}

const REMOTE = /^(?:[a-z][a-z0-9+.-]*:|\/\/)/i

/** Reads every file that the spec refers to. A bad reference is a fault only once it is followed. */
export async function loadReferences(
  spec: Document,
  { file, root }: { file: string; root?: string },
  warn: (message: string) => void,
): Promise<References> {
  const links = new Map<JsonObject, Link>()
  const opened = new Map<string, Document | Fault>([[resolve(file), spec]])
  const queue = [{ path: file, document: spec }]

  const open = async (address: string, from: string): Promise<Document | Fault> => {
    if (REMOTE.test(address)) return { fault: 'is a URL, which is never fetched', fatal: false }
    if (root === undefined) return { fault: 'names a file that is not at hand', fatal: false }
    const path = isAbsolute(address) ? address : join(dirname(from), address)
    let found = opened.get(resolve(path))
    if (!found) {
      found = await readInside(root, path)
      opened.set(resolve(path), found)
      if (!('fault' in found)) queue.push({ path, document: found })
    }
    return found
  }
  for (const { path, document } of queue) {
    for (const [holder, at] of referencesIn(document.value)) {
      const [address = '', pointer = ''] = String(holder.$ref)
        .split('#')
        .map((part) => percentDecode(part))
      const target = address ? await open(address, path) : document
      links.set(holder, { target, pointer, place: () => document.locate([...at, '$ref']) })
    }
  }

  const warned = new Set<unknown>()
  const chain = (start: JsonObject, lenient: boolean): JsonObject[] => {
    const found = [start]
    for (let link = links.get(start); link; link = links.get(found.at(-1)!)) {
      const { $ref } = found.at(-1)!
      const { place } = link
      const about = (fault: string) => `${place()}: $ref ${JSON.stringify($ref)} ${fault}.`
      if (found.length > LIMITS.nesting) {
        throw new ToolsiftError('invalid_catalog', about('is part of a loop of references'))
      }
      const next = targetOf(link)
      if ('fault' in next) {
        if (next.fatal || !lenient) throw new ToolsiftError('invalid_catalog', about(next.fault))
        if (!warned.has($ref)) warn(`${about(next.fault)} Any value is accepted there.`)
        warned.add($ref)
      }
      found.push('value' in next ? next.value : {})
    }
    return found
  }

  return {
    files: queue.slice(1).map(({ path }) => path),
    schemaChain: (value) => chain(value, true),
    follow(value) {
      if (!isObject(value)) return undefined
      const found = chain(value, false)
      // The target itself wherever it will do, so that what is shared is read only once.
      if (found.slice(0, -1).every((link) => Object.keys(link).length === 1)) return found.at(-1)
      const { $ref, ...merged } = Object.fromEntries(found.reverse().flatMap(Object.entries))
      return merged
    },
  }
}

async function readInside(root: string, path: string): Promise<Document | Fault> {
  const outside = { fault: "leads outside the catalog's folder", fatal: true }
  try {
    // A path that does not exist is judged as written, so the message tells nothing of the outside.
    const real = await realpath(path).catch(() => undefined)
    const steps = real ? relative(await realpath(root), real) : relative(root, path)
    if (steps.split(sep)[0] === '..' || isAbsolute(steps)) return outside
    return (await readDocuments(path))[0]!
  } catch (error) {
    return { fault: `cannot be followed: ${messageOf(error).replace(/\.$/, '')}`, fatal: true }
  }
}

function referencesIn(root: unknown): Map<JsonObject, JsonPath> {
  const found = new Map<JsonObject, JsonPath>()
  const path: (string | number)[] = []
  const visit = (value: unknown) => {
    if (typeof value !== 'object' || value === null) return
    if (isObject(value) && typeof value.$ref === 'string') found.set(value, [...path])
    for (const [key, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      path.push(key)
      visit(inner)
      path.pop()
    }
  }
  visit(root)
  return found
}

function targetOf({ target, pointer }: Link): { value: JsonObject } | Fault {
  if ('fault' in target) return target
  const value = pointer ? resolveLocalRef(target.value as JsonObject, `#${pointer}`) : target.value
  return isObject(value) ? { value } : { fault: 'points to nothing', fatal: false }
}
