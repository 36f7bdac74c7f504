"""Writing labelled data. The same docs always give the same bytes."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from spacy.attrs import ENT_IOB, ORTH
from spacy.tokens import Doc, Span

from spacy_lottery.data.docbin import FIELDS, doc_record, kept_fields
from spacy_lottery.data.errors import DataError
from spacy_lottery.data.files import replacing
from spacy_lottery.data.shards import write_shards
from spacy_lottery.data.tags import UNKNOWN
from spacy_lottery.data.tokens import token_columns

_OWN_KEYS = ("text", "spans", "unknown")


def write_docs(docs: Iterable[Doc], path: str | Path, *, confidence_column: bool = False) -> int:
    """Write docs in the format of the suffix, and return their number.

    An older file at `path` is replaced only once every doc has been written.
    """
    columns = partial(_write_text, partial(_column_rows, confidence_column=confidence_column))
    writers: dict[str, Callable[[Iterable[Doc], Path], int]] = {
        ".spacy": write_shards,
        ".jsonl": partial(_write_text, _json_line),
        ".conll": columns,
        ".iob": columns,
    }
    write = writers.get(Path(path).suffix.lower())
    if write is None:
        raise DataError(path, f"unknown output format. End the name in {', '.join(writers)}.")
    with replacing(path) as scratch:
        return write(docs, scratch)


def set_fields(doc: Doc, fields: Mapping[str, Any]) -> None:
    """Keep an input record's other fields with its doc, for JSONL and DocBin to write."""
    if kept := {key: value for key, value in fields.items() if key.lower() not in _OWN_KEYS}:
        doc.user_data[FIELDS] = json.dumps(kept)


def _write_text(render: Callable[[Doc], str], docs: Iterable[Doc], path: Path) -> int:
    count = 0
    # Half an emoji in a kept field is written as the JSON escape that it came as.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for doc in docs:
            file.write(f"{render(doc)}\n")
            count += 1
    return count


def _json_line(doc: Doc) -> str:
    record = doc_record(doc)
    spans: dict[tuple[int, int], dict[str, Any]] = {
        (start, end): {"start": start, "end": end, "label": label, "text": record.text[start:end]}
        for start, end, label in record.spans
    }
    for ent in doc.ents:
        if (confidence := _confidence(ent)) is not None:
            spans[ent.start_char, ent.end_char]["confidence"] = confidence
    item = kept_fields(doc) | {"text": record.text, "spans": list(spans.values())}
    if record.unknown:
        item["unknown"] = record.unknown
    return json.dumps(item, ensure_ascii=False)


def _column_rows(doc: Doc, confidence_column: bool) -> str:
    orths, known = token_columns(doc, ORTH, ENT_IOB)
    words = [doc.vocab.strings[orth] for orth in orths]
    tags = ["O" if tag else UNKNOWN for tag in known]
    confidences = ["_"] * len(doc)
    for ent in doc.ents:
        confidence = _confidence(ent)
        for n, i in enumerate(i for i in range(ent.start, ent.end) if not words[i].isspace()):
            tags[i] = f"{'I' if n else 'B'}-{ent.label_}"
            confidences[i] = "_" if confidence is None else str(confidence)
    cells = [words, confidences, tags] if confidence_column else [words, tags]
    return "".join(["\t".join(r) + "\n" for r in zip(*cells, strict=True) if not r[0].isspace()])


def _confidence(ent: Span) -> float | None:
    """Where `ent._.confidence` is stored: the extension exists only once a model is loaded."""
    key: Any = ("._.", "confidence", ent.start_char, ent.end_char)
    value = ent.doc.user_data.get(key)
    return None if value is None else round(float(value), 4)
