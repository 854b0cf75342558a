"""Trains toolsift's model: python train.py PUBLIC_DATA [--out FOLDER] [--steps N]"""

import argparse
import math
import random
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn import functional

from data import FILLER, Catalog, Tool, read_phrasebook, read_public
from distil import Teacher, distil, general_texts
from encoder import Encoder
from export import SPACE, write_manifest, write_model, write_table
from table import train_table
from tune import Recipe, texts_to_anchor, tune

HERE = Path(__file__).parent
LAYERS = (0, 5)
STEPS = {"distil": 5000, "tune": 3000, "table": 2500}
WORDS_LENT = 24
# Its requests are labelled by topic, so they would teach that a topic is a tool.
NOT_TOOLS = "banking77"


def telling_words(tools: list[Tool]) -> list[str]:
    """For each tool, the words that its requests use most and other tools' requests least."""
    used = [
        Counter(word for text in tool.requests for word in sorted(words_in(text))) for tool in tools
    ]
    spread = Counter(word for words in used for word in words)
    # A word that only one tool's requests use is most often somebody's name.
    rarity = {
        word: min(5, math.log(len(tools) / count)) * (1 if count > 1 else 0.5)
        for word, count in spread.items()
    }
    best = [sorted(it, key=lambda word: -it[word] * rarity[word])[:WORDS_LENT] for it in used]
    return [" ".join(words) for words in best]


def words_in(request: str) -> set[str]:
    return set(re.findall(r"[a-z]{2,}", request.lower())) - FILLER


def write_phrasebook(model: Encoder, catalogs: dict[str, Catalog], path: Path) -> None:
    """Each tool's words, its vector and its requests' vector, so borrowing runs no model."""
    tools = [tool for catalog in catalogs.values() for tool in catalog]
    asked = model.embed([request for tool in tools for request in tool.requests])
    centres = torch.stack(
        [it.mean(0) for it in torch.split(asked, [len(tool.requests) for tool in tools])]
    )
    own = model.embed([tool.summary() for tool in tools])
    names = [f"{key} {tool.name}" for key, catalog in catalogs.items() for tool in catalog]
    texts = [f"{name}\n{words}" for name, words in zip(names, telling_words(tools), strict=True)]
    write_table(
        texts + [""] * len(texts), torch.cat([own, functional.normalize(centres)]), SPACE, path
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public", type=Path, help="a folder of public data sets")
    parser.add_argument("--phrasebook", type=Path, default=HERE.parent / "phrasebook")
    parser.add_argument("--out", type=Path, default=HERE.parent / "default")
    parser.add_argument("--work", type=Path, default=HERE / "work", help="where checkpoints go")
    parser.add_argument("--steps", type=int, help="cuts each stage short, to try the program")
    options = parser.parse_args()
    for folder in (options.out, options.work):
        folder.mkdir(parents=True, exist_ok=True)
    steps = {stage: options.steps or count for stage, count in STEPS.items()}

    phrasebook = read_phrasebook(options.phrasebook)
    held_out = set((HERE / "held-out.txt").read_text().splitlines())
    taught = [it for key, it in phrasebook.items() if not {key, it[0].service} & held_out]
    sets, unlabelled = read_public(options.public)
    general = general_texts(sets, unlabelled)
    labelled = (
        [catalog for catalog in catalogs if any(tool.requests for tool in catalog)]
        for name, catalogs in sets.items()
        if name != NOT_TOOLS
    )
    public = [catalogs for catalogs in labelled if catalogs]
    teacher = Teacher(options.work / "teacher.pt")
    teacher.learn(general + texts_to_anchor(taught + [it for some in public for it in some]))
    model = Encoder(LAYERS)

    def stage(name: str, work: Callable[[int], None]) -> None:
        """A stage that has finished is not run again. Delete its checkpoint to redo it."""
        checkpoint = options.work / f"{name}-{steps[name]}.pt"
        if not checkpoint.exists():
            random.seed(0)
            work(steps[name])
            torch.save(model.state_dict(), checkpoint)
        model.load_state_dict(torch.load(checkpoint))

    stage("distil", lambda count: distil(model, teacher, general, count))
    stage("tune", lambda count: tune(model, teacher, taught, public, general, count, Recipe()))
    write_model(model, options.out / "model.onnx")
    write_phrasebook(model, phrasebook, options.out / "phrasebook.bin")
    random.seed(0)
    table = train_table(model, taught, general, steps["table"])
    write_table(*table, f"{SPACE} tuned", options.out / "token-table.bin")
    write_manifest(options.out)


if __name__ == "__main__":
    main()
