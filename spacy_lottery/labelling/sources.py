"""What a source of weak labels is, and how sources are run over documents."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from spacy_lottery.data import case_clashes
from spacy_lottery.errors import LotteryError

BATCH_SIZE = 256


class Source(Protocol):
    @property
    def labels(self) -> Collection[str]:
        """The labels that it is known to give."""

    def find(self, docs: Sequence[Doc]) -> Iterable[Iterable[Span]]:
        """The spans in each document of a batch."""


def apply_sources(docs: Iterable[Doc], sources: Mapping[str, Source]) -> Iterator[Doc]:
    """Yield a copy of each document with no labels but one span group a source."""
    for batch in minibatch(docs, BATCH_SIZE):
        yield from add_groups([bare_copy(doc) for doc in batch], sources)


def add_groups(docs: list[Doc], sources: Mapping[str, Source]) -> list[Doc]:
    """Give documents that have no labels one span group a source, in place."""
    # Groups are set once all sources have run, so that none can build on another's spans.
    found = {name: list(map(list, sources[name].find(docs))) for name in sorted(sources)}
    for name, groups in found.items():
        for doc, spans in zip(docs, groups, strict=True):
            doc.spans[name] = sorted(spans, key=lambda s: (s.start, s.end, s.label_))
    return docs


def bare_copy(doc: Doc, keep: list[int] | None = None) -> Doc:
    """The same tokens, or those at the indices to `keep`, with only what the tokenizer set."""
    rows: Any = doc.to_array(["ORTH", "SPACY", "NORM"])[slice(None) if keep is None else keep]
    copy = Doc(doc.vocab, rows[:, 0].tolist(), rows[:, 1].astype(bool).tolist())
    return copy.from_array(["NORM"], rows[:, 2:].copy()) if len(copy) else copy


def keep_longest(spans: Iterable[Span]) -> list[Span]:
    """Of overlapping spans keep the longest, then the first, under every label it was given."""
    unique = {(span.start, span.end, span.label): span for span in spans}.values()
    if len(unique) < 2:
        return list(unique)
    kept = {(span.start, span.end) for span in filter_spans(unique)}
    return [span for span in unique if (span.start, span.end) in kept]


def check_labels(labels: Mapping[str, Iterable[str]]) -> None:
    """Stop on labels that differ only in case. Keys name where each set of labels comes from."""
    for label, name, first, origin in case_clashes({key: labels[key] for key in sorted(labels)}):
        raise LotteryError(
            f"The label {label!r} of {name} differs only in case from {first!r} of"
            f" {origin}. Spell them alike, or rename a model's with --model-labels."
        )
