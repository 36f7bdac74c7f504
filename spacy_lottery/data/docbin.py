"""`.spacy` files, brought onto the tokens of the pipeline that will read them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from operator import index
from pathlib import Path
from typing import Any

from spacy.attrs import ENT_IOB
from spacy.tokens import Doc, SpanGroup
from spacy.vocab import Vocab

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.labels import check_label
from spacy_lottery.data.records import Record, build_doc
from spacy_lottery.data.shards import DAMAGE, Shards
from spacy_lottery.data.source import Source
from spacy_lottery.data.tokens import UNKNOWN, doc_text, token_columns, token_edges

FIELDS = "spacy_lottery.fields"  # in user_data, as JSON, some of which msgpack cannot hold


def is_docbin(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x78\x9c" or path.suffix.lower() == ".spacy"  # zlib's header


def stored_docs(path: Path, vocab: Vocab | None = None) -> Iterator[tuple[str, Doc]]:
    """Each doc as it was saved, with its number standing for a line.

    With no `vocab` each shard has its own, so that memory does not grow with the file's words.
    """
    return _numbered(path, lambda: Vocab() if vocab is None else vocab)


def _numbered(path: Path, get_vocab: Callable[[], Vocab]) -> Iterator[tuple[str, Doc]]:
    shards = Shards(path)
    each = (shards.docs(i, get_vocab()) for i in range(len(shards)))
    return ((f"{path}:{number}", doc) for number, doc in enumerate(chain.from_iterable(each), 1))


def read_docbin(source: Source) -> Iterator[Doc]:
    source.description = "spaCy DocBin"
    # The tokenizer needs the same words, which are then made only once.
    for place, stored in _numbered(source.path, lambda: source.nlp.vocab):
        with _blamed(place):
            record = _checked_record(stored, place)
        if not record.text.strip():
            source.report.drop("empty text", place)
            continue
        source.report.source_tokens += len(stored)
        doc = build_doc(record, source.nlp, source.report)
        with _blamed(place):
            _copy_extras(stored, doc, place, source)
        yield doc


def stored_texts(path: Path) -> Iterator[tuple[str, str]]:
    for place, doc in stored_docs(path):
        with _blamed(place):
            text = doc_text(doc)
        yield place, text


def kept_fields(doc: Doc) -> dict[str, Any]:
    """What `set_fields` stored."""
    return dict(json.loads(doc.user_data[FIELDS])) if FIELDS in doc.user_data else {}


@contextmanager
def _blamed(place: str) -> Iterator[None]:
    """A DocBin can load although it lacks a string, or has a span that is outside its doc."""
    try:
        yield
    except DataError:
        raise
    except DAMAGE as error:
        problem = f"this doc is damaged ({quote(error, 100)}). Write the file again."
        raise DataError(place, problem) from None


def _checked_record(stored: Doc, place: str) -> Record:
    record = doc_record(stored, place)
    for start, end, label in record.spans:
        if not (0 <= index(start) <= index(end) <= len(record.text) and check_label(label, place)):
            raise ValueError(f"the span {start, end, label} is impossible")
    kept_fields(stored)  # here, where a fault in them still has a place
    return record


def doc_record(doc: Doc, place: str = "") -> Record:
    """A doc's labels by character. Spans that did not fit its tokens may fit others."""
    spans = [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]
    spans += map(tuple, doc.user_data.get("unaligned", ()))
    unknown: list[tuple[int, int]] = []
    (tags,) = token_columns(doc, ENT_IOB)
    if UNKNOWN in tags:
        for i, (tag, start, end) in enumerate(zip(tags, *token_edges(doc), strict=True)):
            if tag == UNKNOWN:
                follows = i > 0 and tags[i - 1] == UNKNOWN
                unknown.append((unknown.pop()[0] if follows else start, end))
    return Record(place, doc_text(doc), sorted(spans), unknown)


def _copy_extras(stored: Doc, doc: Doc, place: str, source: Source) -> None:
    doc.cats = stored.cats
    doc.user_data.update(item for item in stored.user_data.items() if item[0] != "unaligned")
    for name, group in stored.spans.items():
        doc.spans[name] = copy = SpanGroup(doc, name=group.name, attrs=group.attrs)
        for old in group:
            span = doc.char_span(
                old.start_char, old.end_char, old.label_, old.kb_id_, span_id=old.id_
            )
            if span is None:
                detail = f"{quote(old.text)} in {name}"
                source.report.drop("span of a span group does not fit the tokens", place, detail)
            else:
                copy.append(span)
