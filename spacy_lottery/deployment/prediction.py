"""Running any spaCy pipeline over a file of text, in memory that does not grow with the file."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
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
from spacy_lottery.workers.batches import Done, run_batches
from spacy_lottery.workers.cluster import Cluster

_BATCH_CHARS = 100_000  # a transformer holds its output for a whole batch, about 1 KB a character
_PART_CHARS = 200_000  # a worker takes so much at a time, and then forgets the words that it met
_FORK_CHARS = 2_000_000  # the same for each of `n_process` processes, which start anew for a part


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
    cluster: Cluster | None = None,
    wrapped: bool | None = None,
    confidence_column: bool = False,
    report: data.ReadReport | None = None,
) -> Totals:
    """Write one record with its entities for each record of `text`, in order."""
    data.check_output(output, text, nlp.path)
    totals, waiting = Totals(), deque[list[data.RawText]]()

    def texts() -> Iterator[list[str]]:
        enough = _PART_CHARS if n_process == 1 else _FORK_CHARS * n_process
        # A record counts for more than its text, so that a run of empty ones is bounded too.
        for part in parts(data.read_raw(text, wrapped=wrapped), lambda r: len(r.text) + 50, enough):
            waiting.append(part)
            yield [raw.text for raw in part]

    def docs() -> Iterator[Doc]:
        # Read twice, which finds a bad line before the hours of work and tells the time left.
        sizes = Counter(len(raw.text) for raw in data.read_raw(text, report, wrapped=wrapped))
        if not sizes:
            raise data.DataError(text, "no text to read. Check the file.")
        nlp.max_length = max(nlp.max_length, *sizes)
        pairs = (
            pair for done in batches for pair in zip(waiting.popleft(), done.docs, strict=True)
        )
        total = sum(size * n for size, n in sizes.items())
        for raw, doc in track(pairs, "Predicting", total, lambda pair: len(pair[0].text)):
            data.set_fields(doc, raw.fields)
            totals.texts += 1
            totals.entities.update(ent.label_ for ent in doc.ents)
            yield doc

    batches = run_batches(partial(_annotate, nlp, n_process), texts(), cluster)
    with closing(batches), cached_codecs():  # the codecs are for the documents that come back
        data.write_docs(docs(), output, confidence_column=confidence_column)
    return totals


def set_threshold(nlp: Language, threshold: float) -> None:
    names = [name for name in nlp.pipe_names if nlp.get_pipe_meta(name).factory == "lottery_ner"]
    if not names:
        raise LotteryError("--threshold needs confidences, and this pipeline has no lottery_ner.")
    for name in names:
        component: Any = nlp.get_pipe(name)
        component.threshold = threshold


def _annotate(nlp: Language, n_process: int, texts: list[str]) -> Done:
    def docs() -> Iterator[Doc]:
        size = _batch_size(texts, min(nlp.batch_size, ceil(len(texts) / n_process)))
        with nlp.memory_zone():
            yield from nlp.pipe(texts, batch_size=size, n_process=n_process)

    return Done(docs())


def _batch_size(texts: Sequence[str], size: int) -> int:
    """Halve `size` until no batch is large but for its longest text."""
    lengths = list(map(len, texts))
    while any(sum(batch) - max(batch) > _BATCH_CHARS for batch in minibatch(lengths, size)):
        size //= 2
    return size
