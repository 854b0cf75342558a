"""Step 3: the token table, whose rows add up to nearly the model's vector of a request."""

import random
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from data import Catalog
from distil import drift, optimise
from encoder import Encoder, token_ids, tokenizer

TEMPERATURE = 0.05
ANCHOR = 6
CATALOGS, REQUESTS, GENERAL_TEXTS = 10, 384, 384


def train_table(
    model: Encoder, catalogs: list[Catalog], general: list[str], steps: int
) -> tuple[list[str], Tensor]:
    """Returns the tokens that a lower-case word can have, sorted, and a row for each."""
    vocabulary: dict[str, int] = tokenizer().get_vocab()
    tokens = sorted(token for token in vocabulary if token.removeprefix("##").isalnum())
    places = {vocabulary[token]: place for place, token in enumerate(tokens)}
    # A token starts as what it means alone, which is all that a rare one will ever know.
    alone = model.embed([token.removeprefix("##") for token in tokens])
    weights = torch.tensor([0.5 if token.startswith("##") else 1 for token in tokens])
    rows = torch.nn.Parameter(functional.normalize(alone - alone.mean(0)) * weights[:, None])
    scales = torch.nn.Parameter(torch.zeros(len(tokens), 1))

    @cache
    def places_in(text: str) -> list[int]:
        return [places[token] for token in token_ids(text) if token in places]

    def summed(texts: list[str]) -> Tensor:
        bags = [places_in(text) for text in texts]
        ids = torch.tensor([place for bag in bags for place in bag])
        owners = torch.arange(len(bags)).repeat_interleave(torch.tensor([len(bag) for bag in bags]))
        parts = functional.embedding(ids, rows) * scales[ids].exp()
        return functional.normalize(
            torch.zeros(len(bags), rows.shape[1]).index_add(0, owners, parts)
        )

    tools = [tool for catalog in catalogs for tool in catalog]
    texts = [*general, *(text for tool in tools for text in (tool.summary(), *tool.requests))]
    targets = dict(zip(texts, model.embed(texts), strict=True))

    def loss() -> Tensor:
        drawn = random.choices(catalogs, [len(catalog) for catalog in catalogs], k=CATALOGS)
        rivals = list(dict.fromkeys(tool for catalog in drawn for tool in catalog))
        pairs = [(i, request) for i, tool in enumerate(rivals) for request in tool.requests]
        pairs = random.sample(pairs, min(REQUESTS, len(pairs)))
        batch = [text for _, text in pairs] + random.sample(general, GENERAL_TEXTS)
        vectors = summed(batch)
        logits = vectors[: len(pairs)] @ torch.stack([targets[it.summary()] for it in rivals]).T
        wrong = functional.cross_entropy(logits / TEMPERATURE, torch.tensor([i for i, _ in pairs]))
        return wrong + ANCHOR * drift(vectors, torch.stack([targets[text] for text in batch]))

    optimise([([rows], 1.5e-3), ([scales], 1e-2)], steps, loss)
    return tokens, (rows * scales.exp()).detach()
