"""The raw sentences that a student learns from, and the order in which it sees them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy
from spacy.language import Language
from spacy.tokens import Doc

from spacy_lottery import data
from spacy_lottery.deployment.derivation import Log
from spacy_lottery.progress import track
from spacy_lottery.training.held_out import HeldOut
from spacy_lottery.training.sentences import split_sentences

_BATCH = 16  # sentences


@dataclass
class Lessons:
    """Kept as strings, since documents take far more memory."""

    sentences: list[str]
    words: int

    @classmethod
    def read(cls, path: str | Path, nlp: Language, gold: Sequence[Doc], log: Log) -> Lessons:
        """Each sentence once, less those of `gold`, however they are tokenised or spaced."""
        held_out, report, lessons, seen = HeldOut(gold), data.ReadReport(), cls([], 0), set()
        for number, text in enumerate(data.read_texts(path, report), 1):
            kept, removed = held_out.divide(nlp.tokenizer(text))
            for _ in removed:
                report.drop("sentence is in the gold data", f"text {number}")
            for sentence in chain.from_iterable(map(split_sentences, kept)):
                line = sentence.text.strip()
                if line and (key := data.text_key(line)) not in seen:
                    seen.add(key)
                    lessons.sentences.append(line)
                    lessons.words += len(sentence)
        if not lessons.sentences:
            raise data.DataError(
                path, "no sentence to learn from, apart from any in the gold data."
            )
        log(str(report))
        return lessons

    def epochs(self, words: int, most: int) -> float:
        """Enough passes to read `words`: at least one, and at most `most`."""
        return min(max(1.0, words / self.words), most)

    def batches(self, epochs: float, seed: int) -> list[list[int]]:
        random, per_epoch = numpy.random.default_rng(seed), math.ceil(len(self.sentences) / _BATCH)
        batches = [
            batch.tolist()
            for _ in range(math.ceil(epochs))
            for batch in numpy.array_split(random.permutation(len(self.sentences)), per_epoch)
        ]
        return batches[: math.ceil(epochs * per_epoch)]

    def with_progress(self, batches: Sequence[list[int]], title: str) -> Iterator[list[int]]:
        def size(batch: list[int]) -> int:
            return sum(len(self.sentences[i]) for i in batch)

        return track(batches, title, sum(map(size, batches)), size)
