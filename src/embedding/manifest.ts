import * as z from 'zod'
import miniLm from '../../models/all-MiniLM-L6-v2.json' with { type: 'json' }
import { textId } from '../common/hash.js'

const modelFile = z.strictObject({
  path: z.string().regex(/^(?!\/)(?!.*\.\.)[\w./-]+$/, 'must be a path inside the model’s folder'),
  sha256: z.string().regex(/^[0-9a-f]{64}$/, 'must be 64 lower-case hex digits'),
})

export const manifestSchema = z
  .strictObject({
    /** On Hugging Face. Without it, the files lie beside the manifest. */
    repository: z
      .string()
      .regex(/^\w[\w.-]*\/\w[\w.-]*$/, 'must be owner/name')
      .optional(),
    revision: z
      .string()
      .regex(/^\w[\w.-]*$/, 'must be a commit, tag or branch')
      .optional(),
    model: modelFile,
    tokenizer: modelFile,
    /** Ignored when the model's output is already pooled. */
    pooling: z.enum(['mean', 'cls']).default('mean'),
    maxTokens: z.int().min(8).default(128),
    queryPrefix: z.string().default(''),
    documentPrefix: z.string().default(''),
  })
  .refine((manifest) => !manifest.repository || manifest.revision, 'a repository needs a revision')

/** Pins an ONNX model and says how to use it. */
export type ModelManifest = z.input<typeof manifestSchema>
export type Manifest = z.output<typeof manifestSchema>
export type ModelFile = z.output<typeof modelFile>

export const DEFAULT_MODEL: Manifest = {
  queryPrefix: '',
  documentPrefix: '',
  ...miniLm,
  pooling: 'mean',
}

/** Covers all that shapes a vector, and not where the files came from. */
export function modelId(manifest: Manifest): string {
  const { model, tokenizer, pooling, maxTokens, queryPrefix, documentPrefix } = manifest
  const recipe = [model.sha256, tokenizer.sha256, pooling, maxTokens, queryPrefix, documentPrefix]
  return `onnx-${textId(JSON.stringify(recipe)).slice(0, 12)}`
}
