"""A pipeline's README.md, written from its meta.json. `spacy package` ships it as it is."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import srsly

from spacy_lottery import data

_MARKUP = re.compile(r"[\\`*\[\]<>|&~#!]|(?<![^\W_])_|_(?![^\W_])")
# These keys of meta["lottery"] have a section of their own, or are of no use to a reader.
_NOT_FACTS = ("format", "data", "scored_on", "seconds")


def write_card(folder: Path) -> None:
    """Write the README.md of the pipeline in `folder`, leaving out what its meta lacks."""
    meta: Any = srsly.read_json(folder / "meta.json")
    with data.replacing(folder / "README.md") as scratch:
        scratch.write_text("\n\n".join(_blocks(meta)) + "\n", encoding="utf-8")


def _blocks(meta: Mapping[str, Any]) -> Iterator[str]:
    about = meta.get("lottery", {})
    labels = sorted({label for group in meta.get("labels", {}).values() for label in group})
    yield "# Named entity recogniser"
    if meta.get("description"):
        yield _text(meta["description"])
    yield f"A spaCy pipeline made with spacy-lottery. Labels: {_text(labels)}."
    confidence = ", ent._.confidence" if "lottery_ner" in meta.get("pipeline", ()) else ""
    yield (
        "```python\nimport spacy\n\n"
        'nlp = spacy.load("FOLDER_OR_PACKAGE")\n'
        'for ent in nlp("Your text").ents:\n'
        f"    print(ent.text, ent.label_{confidence})\n```"
    )
    yield "## Scores"
    yield from _scores(meta.get("performance", {}), about.get("scored_on"))
    if corpora := about.get("data"):
        yield "## Data"
        columns = ("sentences", "entities", "labels")
        yield _table(
            ["Set", *map(str.capitalize, columns)],
            ([role, *(corpus.get(key, "") for key in columns)] for role, corpus in corpora.items()),
        )
    yield "## How it was made"
    facts = {
        "language": meta.get("lang"),
        "components": meta.get("pipeline"),
        **{key: value for key, value in about.items() if key not in _NOT_FACTS},
        "requires": [f"spacy{meta.get('spacy_version', '')}", *meta.get("requirements", ())],
    }
    yield _table(
        ["Item", "Value"],
        (
            [key.replace("_", " ").capitalize(), value]
            for key, value in facts.items()
            if value is not None
        ),
    )


def _scores(scores: Mapping[str, Any], role: str | None) -> Iterator[str]:
    if scores.get("ents_f") is None:
        yield "Not scored. `spacy-lottery evaluate MODEL GOLD` scores it on labelled data."
        return
    where = f" on the {_text(role)} data" if role else ""
    yield f"Exact match of span and type{where}, in per cent."
    by_type = scores.get("ents_per_type") or {}
    support = sum(row.get("support", 0) for row in by_type.values())
    micro = {key: scores[f"ents_{key}"] for key in "prf"} | {"support": support}
    yield _table(
        ["Label", "Precision", "Recall", "F1", "Entities"],
        (
            [label, *(f"{100 * row[key]:.1f}" for key in "prf"), row.get("support", "")]
            for label, row in [*by_type.items(), ("All (micro)", micro)]
        ),
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _text(value: object) -> str:
    """A value on one line that Markdown shows as it is: labels and names are the user's."""
    if isinstance(value, Mapping):
        return ", ".join(f"{_text(key)}: {_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    shown = f"{value:.4g}" if isinstance(value, float) else str(value)
    return _MARKUP.sub(r"\\\g<0>", " ".join(shown.split()))
