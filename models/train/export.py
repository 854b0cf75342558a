"""Writes the files that the product loads: the 8-bit model, and tables of vectors by text."""

import hashlib
import json
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from encoder import EPSILON, HEADS, MAX_TOKENS, WIDTH, Encoder, tokenizer

# The id of MiniLM's 8-bit file. Stores keep their pointers and feedback under it.
SPACE = "onnx-686e77ed33eb"
FUSED = "com.microsoft"


def quantised(rows: Tensor, peak: int) -> tuple[Tensor, Tensor]:
    scales = rows.abs().amax(1).clamp_min(1e-9) / peak
    return (rows / scales[:, None]).round().to(torch.int8), scales


def write_model(model: Encoder, path: Path) -> None:
    """One text's token ids in, its vector out. Fused operators keep the graph small."""
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def run(op: str, *given: str | Tensor, domain: str = "", **attributes: object) -> str:
        inputs = []
        for value in given:
            if isinstance(value, Tensor):
                constants.append(
                    numpy_helper.from_array(value.detach().numpy(), f"c{len(constants)}")
                )
            inputs.append(value if isinstance(value, str) else constants[-1].name)
        node = helper.make_node(op, inputs, [f"n{len(nodes)}"], domain=domain)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        nodes.append(node)
        return str(node.output[0])

    def linear(tokens: str, weight: Tensor, bias: Tensor) -> str:
        # Seven bits, since processors without VNNI overflow on eight.
        values, scales = quantised(weight, 63)
        return run(
            "DynamicQuantizeMatMul", tokens, values.T.contiguous(), scales, "", bias, domain=FUSED
        )

    def add_and_norm(tokens: str, change: str, norm: nn.LayerNorm) -> str:
        inputs = (tokens, change, norm.weight, norm.bias)
        return run("SkipLayerNormalization", *inputs, domain=FUSED, epsilon=EPSILON)

    words, word_scales = quantised(model.words, 127)
    tokens = run("Cast", run("Gather", words, "input_ids"), to=TensorProto.FLOAT)
    tokens = run("Mul", tokens, run("Gather", word_scales[:, None], "input_ids"))
    length = run("Shape", "input_ids", start=1)
    places = run("Slice", model.positions[None], torch.tensor([0]), length, torch.tensor([1]))
    tokens = add_and_norm(tokens, places, model.norm)
    for layer in model.blocks():
        parts = zip(layer.qkv.weight.chunk(3), layer.qkv.bias.chunk(3), strict=True)
        qkv = [linear(tokens, *part) for part in parts]
        attended = run("MultiHeadAttention", *qkv, domain=FUSED, num_heads=HEADS)
        merged = linear(attended, layer.merge.weight, layer.merge.bias)
        tokens = add_and_norm(tokens, merged, layer.merge_norm)
        wide = run("Gelu", linear(tokens, layer.up.weight, layer.up.bias), domain=FUSED)
        tokens = add_and_norm(
            tokens, linear(wide, layer.down.weight, layer.down.bias), layer.down_norm
        )
    run("ReduceMean", tokens, axes=[1], keepdims=0)
    nodes[-1].output[0] = "sentence_embedding"

    graph = helper.make_graph(
        nodes,
        "toolsift",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])],
        [helper.make_tensor_value_info("sentence_embedding", TensorProto.FLOAT, [1, WIDTH])],
        constants,
    )
    operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=8), path)


def write_table(texts: Sequence[str], vectors: Tensor, label: str, path: Path) -> None:
    """The layout that `src/embedding/token-table.ts` reads. All rows share one scale."""
    encoded = [text.encode() for text in texts]
    offsets = [0, *accumulate(map(len, encoded))]
    # A few outlying values would otherwise coarsen all the rest.
    peak = vectors.abs().flatten().kthvalue(int(0.99999 * vectors.numel())).values
    rows = (127 * vectors / peak).round().clamp(-127, 127).to(torch.int8)
    head = np.array([*rows.shape, offsets[-1], len(label), *offsets], "<u4")
    path.write_bytes(head.tobytes() + rows.numpy().tobytes() + b"".join(encoded) + label.encode())


def write_manifest(folder: Path) -> None:
    tokenizer().save(str(folder / "tokenizer.json"), pretty=False)
    files = {
        "model": "model.onnx",
        "tokenizer": "tokenizer.json",
        "tokenTable": "token-table.bin",
        "phrasebook": "phrasebook.bin",
    }
    pinned = {
        key: {"path": name, "sha256": hashlib.sha256((folder / name).read_bytes()).hexdigest()}
        for key, name in files.items()
    }
    manifest = {**pinned, "space": SPACE, "maxTokens": MAX_TOKENS}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
