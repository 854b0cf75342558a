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

const SENT_AT = 'x-amz-meta-sent-at'

/** The catalog archive in a stack's S3 bucket. */
export function catalogBucket(aws: Aws, bucket: string): CatalogBucket {
  const path = `/${bucket}/${ARCHIVE_KEY}`
  const put = async (body: Bytes) => {
    const headers = { [SENT_AT]: String(Date.now()) }
    await aws({ service: 's3', purpose: `write s3:/${path}`, method: 'PUT', path, headers, body })
  }

  async function get(path: string) {
    const response = await aws({ service: 's3', purpose: `read s3:/${path}`, path })
    if (Number(response.headers.get('content-length')) > LIMITS.archiveBytes) {
      await response.body?.cancel()
      const message = `s3:/${path} is larger than the limit of ${LIMITS.archiveBytes / 2 ** 20} MB.`
      throw new ToolsiftError('invalid_catalog', message)
    }
    return {
      archive: new Uint8Array(await response.arrayBuffer()),
      uploadedAt: uploadTime(response.headers),
    }
  }

  return {
    upload: put,
    // S3's own copy command is avoided, since it can fail after it has answered 200.
    copyFrom: async (source) => put((await get(`/${source}`)).archive),
    download: () => get(path),
  }
}

/**
 * S3 gives whole seconds, which would put a push before the rollback that it closely followed. The
 * sender's clock, which may be wrong, is trusted only to place it within that second.
 */
function uploadTime(headers: Headers): Date {
  const second = Date.parse(headers.get('last-modified')!)
  const sentAt = Number(headers.get(SENT_AT)) || second
  return new Date(Math.min(Math.max(sentAt, second), second + 999))
}
