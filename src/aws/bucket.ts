import type { Bytes } from '../common/bytes.js'
import { ToolsiftError } from '../common/errors.js'
import { LIMITS } from '../common/limits.js'
import type { Aws } from './client.js'
import { ARCHIVE_KEY, PREVIOUS_ARCHIVE_KEY } from './settings.js'

export interface CatalogBucket {
  /** One write, so that no reader sees half an upload. */
  upload(archive: Bytes): Promise<void>
  /** @param source Another object, as `bucket/key`. Default: the current upload. */
  download(source?: string): Promise<Upload>
  /** Changes with each upload of other content. */
  version(): Promise<string | null>
  /** Keeps a copy of the current upload, for `restore`. */
  setAside(): Promise<void>
  restore(): Promise<void>
}

export interface Upload {
  archive: Bytes
  uploadedAt: Date
}

const SENT_AT = 'x-amz-meta-sent-at'

/** The catalog archive in a stack's S3 bucket. */
export function catalogBucket(aws: Aws, bucket: string): CatalogBucket {
  const [current, previous] = [ARCHIVE_KEY, PREVIOUS_ARCHIVE_KEY].map(
    (key) => `/${bucket}/${key}`,
  ) as [string, string]
  const put = async (path: string, body: Bytes) => {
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
    upload: (archive) => put(current, archive),
    download: (source) => get(source ? `/${source}` : current),
    version: async () =>
      (
        await aws({ service: 's3', purpose: `read s3:/${current}`, method: 'HEAD', path: current })
      ).headers.get('etag'),
    // S3's own copy command is avoided, since it can fail after it has answered 200.
    setAside: async () => put(previous, (await get(current)).archive),
    restore: async () => put(current, (await get(previous)).archive),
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
