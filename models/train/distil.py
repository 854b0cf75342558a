"""Step 1: teaches a few of MiniLM's layers to give the vectors that all six give."""

import random
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from data import Catalog, spoken, without_filler
from encoder import Encoder

# Keeps the largest public sets from drowning the others.
MOST_PER_SET = 8000
BATCH = 96


class Teacher:
    """MiniLM's own vectors, kept on disk, since they cost more than a pass of training does."""

    def __init__(self, path: Path) -> None:
        self.path = path
        texts, vectors = torch.load(path) if path.exists() else ([], [])
        self.known: dict[str, Tensor] = dict(zip(texts, vectors, strict=True))

    def learn(self, texts: Iterable[str]) -> None:
        if new := sorted(set(texts) - set(self.known)):
            self.known.update(zip(new, Encoder(range(6)).embed(new).half(), strict=True))
            torch.save((list(self.known), torch.stack(list(self.known.values()))), self.path)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        return torch.stack([self.known[text] for text in texts]).float()


def general_texts(sets: dict[str, list[Catalog]], unlabelled: list[str]) -> list[str]:
    """Texts of every kind that the product embeds: summaries, names, requests and their clauses."""
    chance = random.Random(0)

    def some(texts: list[str], most: int = MOST_PER_SET) -> list[str]:
        return chance.sample(texts, min(most, len(texts)))

    clauses = [
        part for text in unlabelled for part in re.split(r"(?<=[.!?]) | and (?:then )?", text)
    ]
    requests = some([clause for clause in clauses if clause.count(" ") > 1], 2 * MOST_PER_SET)
    texts: list[str] = []
    for catalogs in sets.values():
        tools = [tool for catalog in catalogs for tool in catalog]
        texts += some([tool.summary() for tool in tools])
        texts += some([spoken(tool.name) for tool in tools], MOST_PER_SET // 3)
        texts += some([tool.description for tool in tools if tool.description], MOST_PER_SET // 8)
        requests += some([request for tool in tools for request in tool.requests], 2 * MOST_PER_SET)
    texts += [without_filler(text) if chance.random() < 0.6 else text for text in requests]
    return sorted(set(texts) - {""})


def optimise(
    groups: list[tuple[list[torch.nn.Parameter], float]], steps: int, loss_of: Callable[[], Tensor]
) -> None:
    """Runs AdamW, with each group's learning rate rising briefly and then falling to 0."""
    settings = [{"params": parameters, "lr": rate} for parameters, rate in groups]
    optimiser = torch.optim.AdamW(settings, weight_decay=0, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.04 * steps + 1), 1 - step / steps)
    )
    recent = 0.0
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        loss = loss_of()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        recent += loss.item()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {recent / 100:.4f}", flush=True)
            recent = 0.0


def drift(vectors: Tensor, targets: Tensor) -> Tensor:
    return 1 - (vectors * targets).sum(1).mean()


def distil(student: Encoder, teacher: Teacher, texts: list[str], steps: int) -> None:
    def loss() -> Tensor:
        batch = random.sample(texts, BATCH)
        return drift(student(batch), teacher(batch))

    layers = [parameter for parameter in student.parameters() if parameter is not student.words]
    optimise([(layers, 6e-4), ([student.words], 3e-4)], steps, loss)
