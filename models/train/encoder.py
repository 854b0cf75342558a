"""MiniLM in plain PyTorch, with any choice of its layers."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
WIDTH, HEADS, MAX_TOKENS, EPSILON = 384, 12, 128, 1e-12


@cache
def tokenizer() -> Tokenizer:
    loaded = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json", revision=REVISION))
    loaded.no_padding()
    loaded.enable_truncation(MAX_TOKENS)
    return loaded


@cache
def token_ids(text: str) -> list[int]:
    return list(tokenizer().encode(text).ids)


class Layer(nn.Module):
    def __init__(self, weights: dict[str, Tensor], number: int) -> None:
        super().__init__()

        def copied[Part: nn.Module](part: Part, *names: str) -> Part:
            part.load_state_dict(
                {
                    kind: torch.cat([weights[f"encoder.layer.{number}.{n}.{kind}"] for n in names])
                    for kind in ("weight", "bias")
                }
            )
            return part

        qkv = [f"attention.self.{name}" for name in ("query", "key", "value")]
        self.qkv = copied(nn.Linear(WIDTH, 3 * WIDTH), *qkv)
        self.merge = copied(nn.Linear(WIDTH, WIDTH), "attention.output.dense")
        self.merge_norm = copied(nn.LayerNorm(WIDTH, EPSILON), "attention.output.LayerNorm")
        self.up = copied(nn.Linear(WIDTH, 4 * WIDTH), "intermediate.dense")
        self.down = copied(nn.Linear(4 * WIDTH, WIDTH), "output.dense")
        self.down_norm = copied(nn.LayerNorm(WIDTH, EPSILON), "output.LayerNorm")

    def forward(self, tokens: Tensor, runs: Counter[int]) -> Tensor:
        """The texts lie end to end, so none is padded. `runs` counts those of each length."""
        attended = []
        parts = self.qkv(tokens).split([length * count for length, count in runs.items()])
        for part, length in zip(parts, runs, strict=True):
            heads = part.view(-1, length, 3, HEADS, WIDTH // HEADS).permute(2, 0, 3, 1, 4)
            with torch.autocast("cpu", enabled=False):
                mixed = functional.scaled_dot_product_attention(*heads.float())
            attended.append(mixed.transpose(1, 2).reshape(-1, WIDTH))
        tokens = self.merge_norm(tokens + self.merge(torch.cat(attended)))
        result: Tensor = self.down_norm(tokens + self.down(functional.gelu(self.up(tokens))))
        return result


class Encoder(nn.Module):
    def __init__(self, layers: Sequence[int]) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(MINILM, "model.safetensors", revision=REVISION))
        self.words = nn.Parameter(weights["embeddings.word_embeddings.weight"].clone())
        self.positions = nn.Parameter(
            weights["embeddings.position_embeddings.weight"][:MAX_TOKENS]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.norm.load_state_dict(
            {kind: weights[f"embeddings.LayerNorm.{kind}"] for kind in ("weight", "bias")}
        )
        self.layers = nn.ModuleList(Layer(weights, number) for number in layers)

    def blocks(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Returns each text's unit vector."""
        order = sorted(range(len(texts)), key=lambda i: len(token_ids(texts[i])))
        rows = [token_ids(texts[i]) for i in order]
        sizes = torch.tensor([len(row) for row in rows])
        ids = torch.tensor([token for row in rows for token in row])
        places = torch.tensor([place for row in rows for place in range(len(row))])
        tokens = self.norm(
            functional.embedding(ids, self.words) + functional.embedding(places, self.positions)
        )
        runs = Counter(map(len, rows))
        with torch.autocast("cpu", torch.bfloat16):
            for layer in self.layers:
                tokens = layer(tokens, runs)
        owners = torch.tensor(order).repeat_interleave(sizes)
        return functional.normalize(torch.zeros(len(texts), WIDTH).index_add(0, owners, tokens))

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """The same for any number of texts, without gradients."""
        order = torch.tensor([len(token_ids(text)) for text in texts]).argsort()
        vectors = torch.empty(len(texts), WIDTH)
        for batch in torch.split(order, 64):
            vectors[batch] = self([texts[i] for i in batch.tolist()])
        return vectors
