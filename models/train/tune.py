"""Step 2: teaches the model which tool a request means, and that its twins are not that tool."""

import random
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from data import Catalog, Tool, without_filler
from distil import Teacher, drift, optimise
from encoder import Encoder


@dataclass(frozen=True)
class Recipe:
    temperature: float = 0.05
    rate: float = 4e-4
    word_rate: float = 1.5e-3
    # How hard requests, tools and general texts are held to MiniLM's vectors. Stored snapshots and
    # feedback are in its space, and it knows much that the phrasebook does not.
    request_anchor: float = 2
    tool_anchor: float = 4
    general_anchor: float = 6
    # A request's tool should score above this cosine and every other below it, so that a score says
    # whether the tool is there at all.
    threshold: float = 0.5
    threshold_weight: float = 0.25
    # A batch is this many runs of neighbouring tools, which are each other's twins.
    phrasebook_runs: int = 7
    public_runs: int = 2
    run_length: int = 9
    requests_per_run: int = 22
    general_texts: int = 48
    # The share of a request's words that are left out, so that no one word is learnt by heart.
    word_dropout: float = 0.05
    # Two catalogs' tools that are this alike do one job, so neither counts as a wrong answer.
    equivalent: float = 0.7


def texts_to_anchor(catalogs: list[Catalog]) -> list[str]:
    tools = [tool for catalog in catalogs for tool in catalog]
    summaries = [text for tool in tools for text in (tool.summary(), tool.summary(service=False))]
    return summaries + [request for tool in tools for request in tool.requests]


def varied(tool: Tool) -> str:
    return tool.summary(random.random() < 0.6, random.random() < 0.85, random.random() < 0.7)


def damaged(request: str, dropout: float) -> str:
    words = (without_filler(request) if random.random() < 0.2 else request).split()
    return " ".join(word for word in words if random.random() >= dropout) or request


def draw(catalog: Catalog, recipe: Recipe) -> tuple[list[Tool], list[tuple[Tool, str]]]:
    """A run of tools around one that has requests, and some requests for the run."""
    centre = random.choice([i for i, tool in enumerate(catalog) if tool.requests])
    start = max(
        0, min(centre - random.randrange(recipe.run_length), len(catalog) - recipe.run_length)
    )
    run = catalog[start : start + recipe.run_length]
    pairs = [(tool, request) for tool in run for request in tool.requests]
    return run, random.sample(pairs, min(len(pairs), recipe.requests_per_run))


def tune(
    student: Encoder,
    teacher: Teacher,
    phrasebook: list[Catalog],
    public: list[list[Catalog]],
    general: list[str],
    steps: int,
    recipe: Recipe,
) -> None:
    # Each tool's vector when it was last in a batch, so that a whole catalog can compete.
    latest = {
        tool: teacher([tool.summary()])[0]
        for catalogs in (phrasebook, *public)
        for catalog in catalogs
        for tool in catalog
    }
    sizes = [len(catalog) for catalog in phrasebook]
    shares = [
        sum(bool(tool.requests) for catalog in it for tool in catalog) ** 0.4 for it in public
    ]

    def loss() -> Tensor:
        catalogs = random.choices(phrasebook, sizes, k=recipe.phrasebook_runs)
        catalogs += map(random.choice, random.choices(public, shares, k=recipe.public_runs))
        drawn = [draw(catalog, recipe) for catalog in catalogs]
        fresh = list(dict.fromkeys(tool for run, _ in drawn for tool in run))
        pairs = [pair for _, some in drawn for pair in some]
        asked = [damaged(text, recipe.word_dropout) for _, text in pairs]
        others = random.sample(general, recipe.general_texts)
        vectors = student(asked + [varied(tool) for tool in fresh] + others)
        requests, tools, rest = vectors.split([len(asked), len(fresh), len(others)])
        latest.update(zip(fresh, tools.detach().clone(), strict=True))

        home = {tool: catalogs.index(catalog) for catalog in catalogs for tool in catalog}
        rivals = list(dict.fromkeys([*fresh, *home]))
        candidates = torch.cat([tools, torch.stack([latest[it] for it in rivals])[len(fresh) :]])
        right = torch.tensor([rivals.index(tool) for tool, _ in pairs])
        jobs = teacher([tool.summary(service=False) for tool in rivals])
        homes = torch.tensor([home[tool] for tool in rivals])
        alike = (jobs[right] @ jobs.T > recipe.equivalent) & (homes[right, None] != homes)
        logits = (requests @ candidates.T - recipe.threshold).masked_fill(alike, -9)
        logits = logits / recipe.temperature
        own = logits.gather(1, right[:, None])
        wrong = logits.scatter(1, right[:, None], -99).logsumexp(1)
        calibration = functional.softplus(-own).mean() + functional.softplus(wrong).mean()
        return (
            functional.cross_entropy(logits, right)
            + recipe.threshold_weight * calibration
            + recipe.request_anchor * drift(requests, teacher([text for _, text in pairs]))
            + recipe.tool_anchor * drift(tools, teacher([tool.summary() for tool in fresh]))
            + recipe.general_anchor * drift(rest, teacher(others))
        )

    layers = [parameter for parameter in student.parameters() if parameter is not student.words]
    optimise([(layers, recipe.rate), ([student.words], recipe.word_rate)], steps, loss)
