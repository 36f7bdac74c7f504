"""Writing labelled data. The same docs always give the same bytes."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin, Span

from spacy_lottery.data.codecs import cached_codecs
from spacy_lottery.data.docbin import doc_record
from spacy_lottery.data.errors import DataError
from spacy_lottery.data.files import replacing
from spacy_lottery.data.tags import UNKNOWN

# A DocBin is built in memory, and spaCy's full list of attributes would triple its size there.
_ATTRS = ("ORTH", "NORM", "ENT_IOB", "ENT_TYPE")


def write_docs(docs: Iterable[Doc], path: str | Path) -> int:
    """Write docs in the format of the suffix, and return their number.

    An older file at `path` is replaced only once every doc has been written.
    """
    write = _WRITERS.get(Path(path).suffix.lower())
    if write is None:
        raise DataError(path, f"unknown output format. End the name in {', '.join(_WRITERS)}.")
    with replacing(path) as scratch:
        return write(docs, scratch)


def _write_docbin(docs: Iterable[Doc], path: Path) -> int:
    with cached_codecs():
        docbin = DocBin(_ATTRS, store_user_data=True, docs=docs)
    docbin.to_disk(path)
    return len(docbin)


def _write_text(render: Callable[[Doc], str], docs: Iterable[Doc], path: Path) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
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
    if Span.has_extension("confidence"):
        for ent in doc.ents:
            if (confidence := ent._.confidence) is not None:
                spans[ent.start_char, ent.end_char]["confidence"] = round(float(confidence), 4)
    item: dict[str, Any] = {"text": record.text, "spans": list(spans.values())}
    if record.unknown:
        item["unknown"] = record.unknown
    return json.dumps(item, ensure_ascii=False)


def _column_rows(doc: Doc) -> str:
    tags = ["O" if token.ent_iob else UNKNOWN for token in doc]
    for ent in doc.ents:
        for n, token in enumerate(token for token in ent if not token.is_space):
            tags[token.i] = f"{'I' if n else 'B'}-{ent.label_}"
    return "".join(f"{token.text}\t{tags[token.i]}\n" for token in doc if not token.is_space)


_WRITERS: dict[str, Callable[[Iterable[Doc], Path], int]] = {
    ".spacy": _write_docbin,
    ".jsonl": partial(_write_text, _json_line),
    ".conll": partial(_write_text, _column_rows),
    ".iob": partial(_write_text, _column_rows),
}
