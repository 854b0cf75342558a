import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { Aws } from './client.js'
import { ARCHIVE_KEY } from './settings.js'

export interface CatalogBucket {
  /** One write, so that no reader sees half an upload. */
  upload(archive: Bytes): Promise<void>
  /** Takes the archive from another object, named as `bucket/key`. */
  copyFrom(source: string): Promise<void>
  download(): Promise<{ archive: Bytes; uploadedAt: Date }>
}

/** The catalog archive in a stack's S3 bucket. */
export function catalogBucket(aws: Aws, bucket: string): CatalogBucket {
  const path = `/${bucket}/${ARCHIVE_KEY}`
  const put = (body: Bytes) =>
    aws({ service: 's3', purpose: `write s3:/${path}`, method: 'PUT', path, body })

  async function get(path: string) {
    const response = await aws({ service: 's3', purpose: `read s3:/${path}`, path })
    if (Number(response.headers.get('content-length')) > LIMITS.archiveBytes) {
      await response.body?.cancel()
      const message = `s3:/${path} is larger than the limit of ${LIMITS.archiveBytes / 2 ** 20} MB.`
      throw new ToolsiftError('invalid_catalog', message)
    }
    return {
      archive: new Uint8Array(await response.arrayBuffer()),
      uploadedAt: new Date(response.headers.get('last-modified')!),
    }
  }

  return {
    upload: async (archive) => void (await put(archive)),
    // Not S3's own copy, which can fail after it has answered 200.
    copyFrom: async (source) => void (await put((await get(`/${source}`)).archive)),
    download: () => get(path),
  }
}
