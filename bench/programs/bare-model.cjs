const { readFileSync } = require('node:fs')
const { Tokenizer } = require('@huggingface/tokenizers')

const [runtime, model, query] = process.argv.slice(2)
process.env.ORT_DISABLE_TELEMETRY = '1'
const ort = require(runtime)
const tokenizer = new Tokenizer(JSON.parse(readFileSync(`${model}/tokenizer.json`, 'utf8')), {})
const { ids } = tokenizer.encode(query)
const tensor = (values) =>
  new ort.Tensor('int64', BigInt64Array.from(values, BigInt), [1, ids.length])

ort.InferenceSession.create(`${model}/onnx/model_quantized.onnx`, { intraOpNumThreads: 1 })
  .then((session) =>
    session.run({
      input_ids: tensor(ids),
      attention_mask: tensor(ids.map(() => 1)),
      token_type_ids: tensor(ids.map(() => 0)),
    }),
  )
  .then(() => console.log('embedded'))
