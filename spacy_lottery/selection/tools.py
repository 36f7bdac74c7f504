"""Pre-annotated sentences in the import formats of annotation tools."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, Span

from spacy_lottery import data
from spacy_lottery.errors import LotteryError


def _edges(entity: Span) -> dict[str, Any]:
    return {"start": entity.start_char, "end": entity.end_char, "text": entity.text}


def _prodigy(doc: Doc) -> dict[str, Any]:
    return {"text": doc.text, "spans": [_edges(e) | {"label": e.label_} for e in doc.ents]}


def _doccano(doc: Doc) -> dict[str, Any]:
    return {"text": doc.text, "label": [[e.start_char, e.end_char, e.label_] for e in doc.ents]}


def _label_studio(doc: Doc) -> dict[str, Any]:
    """Predictions are not annotations: a task that nobody has checked is never read as gold."""
    names = {"from_name": "label", "to_name": "text", "type": "labels"}  # of its NER template
    result = [
        {"id": f"e{e.start}", **names, "value": _edges(e) | {"labels": [e.label_]}}
        for e in doc.ents
    ]
    prediction = {"model_version": "spacy-lottery", "result": result}
    return {"data": {"text": doc.text}, "predictions": [prediction]}


_TOOLS: dict[str, tuple[str, Callable[[Doc], dict[str, Any]]]] = {
    "prodigy": (".jsonl", _prodigy),
    "doccano": (".jsonl", _doccano),
    "label-studio": (".json", _label_studio),
}


def pick_tool(tool: str | None, output: Path) -> str | None:
    """The tool that is named, or the first whose files end as `output` does, if any do."""
    if tool and tool not in _TOOLS:
        raise LotteryError(f"Unknown tool {tool!r}. Choose from: {', '.join(_TOOLS)}")
    if not tool and output.suffix.lower() in (".spacy", ".conll", ".iob"):
        return None
    for name in [tool] if tool else _TOOLS:
        if _TOOLS[name][0] == output.suffix.lower():
            return name
    raise data.DataError(
        output, "end the name in .jsonl for Prodigy or Doccano, and in .json for Label Studio."
    )


def write_tasks(docs: Sequence[Doc], output: Path, tool: str | None) -> None:
    if tool is None:
        data.write_docs(docs, output)
        return
    suffix, task = _TOOLS[tool]
    lines = [json.dumps(task(doc), ensure_ascii=False) for doc in docs]
    text = "[\n" + ",\n".join(lines) + "\n]" if suffix == ".json" else "\n".join(lines)
    with data.replacing(output) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8", newline="\n")
