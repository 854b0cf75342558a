import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { BertModel, BertTokenizer, env, FeatureExtractionPipeline } from '@huggingface/transformers'

env.allowRemoteModels = false
env.useFSCache = false

/** The two settings files of the model's repository, which toolsift does not download. */
const CONFIG = { model_type: 'bert' }
const TOKENIZER_CONFIG = { model_max_length: 512, pad_token: '[PAD]', unk_token: '[UNK]' }

/** transformers.js on MiniLM's files, with one thread. */
export async function openModel({ modelFolder, modelId }) {
  const vocabulary = JSON.parse(readFileSync(join(modelFolder, 'tokenizer.json'), 'utf8'))
  const extract = new FeatureExtractionPipeline({
    task: 'feature-extraction',
    tokenizer: new BertTokenizer(vocabulary, TOKENIZER_CONFIG),
    model: await BertModel.from_pretrained(modelFolder, {
      config: CONFIG,
      dtype: 'q8',
      local_files_only: true,
      session_options: { intraOpNumThreads: 1, interOpNumThreads: 1 },
    }),
  })
  return {
    id: `transformers-${modelId}`,
    // One text a run: on one core, a padded batch is no quicker, and it changes 8-bit vectors.
    async embed(texts) {
      const vectors = []
      for (const text of texts) {
        vectors.push((await extract(text, { pooling: 'mean', normalize: true })).data)
      }
      return vectors
    },
  }
}

export const parametersOf = (tool) => Object.keys(tool.inputSchema?.properties ?? {}).join(' ')

/** What toolpick embeds, for the peers that leave the text to their user. */
export const textOf = (tool) =>
  `${tool.name}: ${[tool.description, parametersOf(tool)].filter(Boolean).join(' ')}`
