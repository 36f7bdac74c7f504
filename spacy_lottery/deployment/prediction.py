"""Running any spaCy pipeline over a file of text, in memory that does not grow with the file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_lottery import data
from spacy_lottery.data.codecs import cached_codecs
from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.batching import parts
from spacy_lottery.progress import track

_BATCH_CHARS = 100_000  # a transformer holds its output for a whole batch, about 1 KB a character
_ZONE_CHARS = 2_000_000  # a process reads so much before the words that it met are forgotten


@dataclass
class Totals:
    texts: int = 0
    entities: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        labels = ", ".join(f"{label} {count}" for label, count in sorted(self.entities.items()))
        return f"{self.texts} texts, {self.entities.total()} entities{labels and f' ({labels})'}"


def predict_file(
    nlp: Language,
    text: Path,
    output: Path,
    *,
    n_process: int = 1,
    wrapped: bool | None = None,
    confidence_column: bool = False,
    report: data.ReadReport | None = None,
) -> Totals:
    """Write one record with its entities for each record of `text`, in order."""
    data.check_output(output, text, nlp.path)
    totals = Totals()

    def docs() -> Iterator[Doc]:
        # Read twice, which finds a bad line before the hours of work and tells the time left.
        sizes = Counter(len(raw.text) for raw in data.read_raw(text, report, wrapped=wrapped))
        if not sizes:
            raise data.DataError(text, "no text to read. Check the file.")
        nlp.max_length = max(nlp.max_length, *sizes)
        pairs = _annotate(nlp, data.read_raw(text, wrapped=wrapped), n_process)
        total = sum(size * n for size, n in sizes.items())
        for raw, doc in track(pairs, "Predicting", total, lambda pair: len(pair[0].text)):
            data.set_fields(doc, raw.fields)
            totals.texts += 1
            totals.entities.update(ent.label_ for ent in doc.ents)
            yield doc

    with cached_codecs():  # for the documents that workers send back
        data.write_docs(docs(), output, confidence_column=confidence_column)
    return totals


def set_threshold(nlp: Language, threshold: float) -> None:
    names = [name for name in nlp.pipe_names if nlp.get_pipe_meta(name).factory == "lottery_ner"]
    if not names:
        raise LotteryError("--threshold needs confidences, and this pipeline has no lottery_ner.")
    for name in names:
        component: Any = nlp.get_pipe(name)
        component.threshold = threshold


def _annotate(
    nlp: Language, records: Iterable[data.RawText], n_process: int
) -> Iterator[tuple[data.RawText, Doc]]:
    """A document is valid only until the next is asked for, since it lives in a memory zone."""
    # A record counts for more than its text, so that a run of empty ones is bounded too.
    for part in parts(records, lambda raw: len(raw.text) + 50, _ZONE_CHARS * n_process):
        texts = [raw.text for raw in part]
        size = _batch_size(texts, min(nlp.batch_size, ceil(len(texts) / n_process)))
        with nlp.memory_zone():
            yield from zip(part, nlp.pipe(texts, batch_size=size, n_process=n_process), strict=True)


def _batch_size(texts: Sequence[str], size: int) -> int:
    """Halve `size` until no batch is large but for its longest text."""
    lengths = list(map(len, texts))
    while any(sum(batch) - max(batch) > _BATCH_CHARS for batch in minibatch(lengths, size)):
        size //= 2
    return size
