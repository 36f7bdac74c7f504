"""`.spacy` files, brought onto the tokens of the pipeline that will read them."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from spacy.tokens import Doc, SpanGroup
from spacy.vocab import Vocab

from spacy_lottery.data.errors import quote
from spacy_lottery.data.records import Record, build_doc
from spacy_lottery.data.shards import Shards
from spacy_lottery.data.source import Source


def is_docbin(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x78\x9c" or path.suffix.lower() == ".spacy"  # zlib's header


def stored_docs(path: Path, vocab: Vocab | None = None) -> Iterator[tuple[str, Doc]]:
    """Each doc as it was saved, with its number standing for a line.

    With no `vocab` each shard has its own, so that memory does not grow with the file's words.
    """
    shards = Shards(path)
    each = (shards.docs(i, Vocab() if vocab is None else vocab) for i in range(len(shards)))
    return ((f"{path}:{number}", doc) for number, doc in enumerate(chain.from_iterable(each), 1))


def read_docbin(source: Source) -> Iterator[Doc]:
    source.description = "spaCy DocBin"
    for place, stored in stored_docs(source.path):
        record = doc_record(stored, place)
        if not record.text.strip():
            source.report.drop("empty text", place)
            continue
        source.report.source_tokens += len(stored)
        doc = build_doc(record, source.nlp, source.report)
        _copy_extras(stored, doc, place, source)
        yield doc


def doc_record(doc: Doc, place: str = "") -> Record:
    """A doc's labels by character. Spans that did not fit its tokens may fit others."""
    spans = [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]
    spans += map(tuple, doc.user_data.get("unaligned", ()))
    unknown: list[tuple[int, int]] = []
    for token in doc:
        if token.ent_iob == 0:
            follows = token.i > 0 and doc[token.i - 1].ent_iob == 0
            unknown.append((unknown.pop()[0] if follows else token.idx, token.idx + len(token)))
    return Record(place, doc.text, sorted(spans), unknown)


def _copy_extras(stored: Doc, doc: Doc, place: str, source: Source) -> None:
    doc.cats = stored.cats
    doc.user_data.update(item for item in stored.user_data.items() if item[0] != "unaligned")
    for name, group in stored.spans.items():
        doc.spans[name] = SpanGroup(doc, name=group.name, attrs=group.attrs)
        for old in group:
            span = doc.char_span(
                old.start_char, old.end_char, old.label_, old.kb_id_, span_id=old.id_
            )
            if span is None:
                detail = f"{quote(old.text)} in {name}"
                source.report.drop("span of a span group does not fit the tokens", place, detail)
            else:
                doc.spans[name].append(span)
