import { createHash } from 'node:crypto'

// Protocol Buffers, as far as an ONNX file needs them.
const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >> 7)])
const int = (field, n) => [field << 3, ...varint(n)]
const message = (field, ...parts) => {
  const bytes = parts.flatMap((part) => (typeof part === 'string' ? [...Buffer.from(part)] : part))
  return [(field << 3) | 2, ...varint(bytes.length), ...bytes]
}

const [FLOAT, INT64] = [1, 7]
const port = (field, name, type) =>
  message(field, message(1, name), message(2, message(1, int(1, type))))
const node = (operator, inputs, output, ...attributes) =>
  message(
    1,
    ...inputs.map((name) => message(1, name)),
    message(2, output),
    message(4, operator),
    ...attributes,
  )
const intAttribute = (name, field, value, type) =>
  message(5, message(1, name), int(field, value), [0xa0, 0x01, type])

/** Each token's vector. */
const TOKENS = {
  '[UNK]': [0, 0],
  '[CLS]': [6, 0],
  '[SEP]': [0, 0],
  cat: [0, 12],
  query: [18, 0],
  passage: [-18, 0],
}

/**
 * A model that looks each token up in `TOKENS`. If `pooled`, it has a second output: the greatest
 * value of each dimension.
 */
export function tinyOnnx({ pooled = false, inputs = [] } = {}) {
  const table = Object.values(TOKENS)
  const values = [...new Uint8Array(Float32Array.from(table.flat()).buffer)]
  const overTokens = [intAttribute('axes', 8, 1, 7), intAttribute('keepdims', 3, 0, 2)]
  const graph = message(
    7,
    node('Gather', ['table', 'input_ids'], 'tokens'),
    pooled ? node('ReduceMax', ['tokens'], 'sentence_embedding', ...overTokens) : [],
    message(2, 'tiny'),
    message(
      5,
      int(1, table.length),
      int(1, 2),
      int(2, FLOAT),
      message(8, 'table'),
      message(9, values),
    ),
    ...['input_ids', ...inputs].map((name) => port(11, name, INT64)),
    port(12, 'tokens', FLOAT),
    pooled ? port(12, 'sentence_embedding', FLOAT) : [],
  )
  return Buffer.from([...int(1, 7), ...graph, ...message(8, int(2, 13))])
}

export function tinyTokenizer(moreTokens = []) {
  const tokens = [...Object.keys(TOKENS), ...moreTokens]
  return JSON.stringify({
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: ['[CLS]', 1], sep: ['[SEP]', 2] },
    decoder: null,
    model: {
      type: 'WordPiece',
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
      vocab: Object.fromEntries(tokens.map((token, id) => [token, id])),
    },
  })
}

export const TINY_FILES = { 'model.onnx': tinyOnnx(), 'tokenizer.json': tinyTokenizer() }

export function manifestOf(files, rest = {}) {
  const pin = (path) => ({ path, sha256: createHash('sha256').update(files[path]).digest('hex') })
  return { model: pin('model.onnx'), tokenizer: pin('tokenizer.json'), ...rest }
}

export const vectorOf = async (embedder, text, kind = 'query') => [
  ...(await embedder.embed([text], kind))[0],
]
