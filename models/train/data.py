"""Reads the phrasebook and the public data as catalogs of tools with requests."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STEPS = Path(__file__).parents[2] / "src/ranking/steps.ts"
SUMMARY_TOKENS = 44
TOKEN = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|\S")
WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z\d]+")
# The words that `src/ranking/steps.ts` drops before the model reads a query.
FILLER = frozenset(re.findall(r"[a-z']+", re.split("`", STEPS.read_text("utf-8"))[1]))
# A public source with more tools than this is cut into several catalogs.
LARGEST_CATALOG = 120


@dataclass(eq=False)
class Tool:
    service: str
    name: str
    description: str
    parameters: list[str]
    requests: list[str] = field(default_factory=list)

    def summary(
        self, service: bool = True, description: bool = True, parameters: bool = True
    ) -> str:
        """What the product embeds. Real tools often lack a part, so any can be left out."""
        own = spoken(self.service)
        text = "{} {}: {} {}".format(
            own if service else "",
            spoken(self.name).removeprefix(f"{own} "),
            self.description if description else "",
            ", ".join(map(spoken, self.parameters)) if parameters else "",
        )
        starts = [match.start() for match in TOKEN.finditer(text)]
        return text[: starts[SUMMARY_TOKENS] if len(starts) > SUMMARY_TOKENS else None].strip()


type Catalog = list[Tool]


def spoken(identifier: str) -> str:
    return " ".join(WORD.findall(identifier)).lower()


def without_filler(request: str) -> str:
    kept = [word for word in request.split() if word.lower().rstrip(",.!?;:") not in FILLER]
    return " ".join(kept) or request


def read_phrasebook(folder: Path) -> dict[str, Catalog]:
    """One catalog for each `file/service`. Two files may describe one service in two ways."""
    catalogs: dict[str, Catalog] = defaultdict(list)
    for path in sorted(folder.glob("*.txt")):
        for entry in f"\n{path.read_text('utf-8')}".split("\n# ")[1:]:
            head, *requests = entry.strip().splitlines()
            service, name, description, *rest = (part.strip() for part in head.split("|"))
            parameters = re.findall(r"[^,\s]+", "".join(rest))
            tool = Tool(service, name, description, parameters, requests)
            catalogs[f"{path.stem}/{service}"].append(tool)
    return catalogs


def read_public(folder: Path) -> tuple[dict[str, list[Catalog]], list[str]]:
    """Returns each data set's catalogs, and the requests that name no tool."""
    sets: dict[str, list[Catalog]] = {}
    unlabelled: list[str] = []
    for path in sorted(folder.glob("*/tools.jsonl.gz")):
        tools = {row["name"]: public_tool(row) for row in rows_of(path)}
        for other in sorted(set(path.parent.glob("*.jsonl.gz")) - {path}):
            for row in rows_of(other):
                if not row["query"].isascii():
                    continue
                needed = row.get("tools", [])
                (tools[needed[0]].requests if len(needed) == 1 else unlabelled).append(row["query"])
        english = [tool for tool in tools.values() if tool.summary().isascii()]
        sets[path.parent.name] = [
            english[start : start + LARGEST_CATALOG]
            for start in range(0, len(english), LARGEST_CATALOG)
        ]
    return sets, unlabelled


def public_tool(row: dict[str, Any]) -> Tool:
    name = re.sub(r"^.*__|_\d$", "", row["name"])
    parameters = list(row.get("inputSchema", {}).get("properties", {}))
    return Tool(row.get("source") or "", name, row.get("description") or "", parameters)


def rows_of(path: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)
