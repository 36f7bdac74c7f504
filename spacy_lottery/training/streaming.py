"""A corpus of any size as a series of parts, each of which fits in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from spacy.tokens import Doc

from spacy_lottery.training.corpus import Corpus
from spacy_lottery.training.files import Sentences

PART = 20_000  # sentences. With their views and targets they take about 0.4 GB


@dataclass
class Stream:
    """Of each file at most `limit` sentences. Each part also holds all of `replay`."""

    files: Sequence[Sentences]
    labels: Sequence[str]
    batch_size: int
    seed: int
    limit: int | None = None
    replay: Sequence[Doc] = ()

    def __post_init__(self) -> None:
        self._blocks = [
            (i, block)
            for i, file in enumerate(self.files)
            for block in file.blocks(self.limit, self.seed)
        ]
        total = sum(len(block) for _, block in self._blocks)
        batches = math.ceil(total / self.batch_size / math.ceil(total / PART))
        # Whole batches, so that an epoch has the steps that a budget counts.
        self._size = batches * self.batch_size
        self.parts = math.ceil(total / self._size)

    def whole(self) -> Corpus:
        return self._corpus(self._blocks, self.seed)

    def part(self, number: int) -> Corpus:
        """Numbers run on through the epochs. Each epoch deals the files' blocks out anew."""
        epoch, place = divmod(number, self.parts)
        order = numpy.random.default_rng([self.seed, epoch]).permutation(len(self._blocks))
        first, blocks = place * self._size, []
        for file, block in map(self._blocks.__getitem__, order):
            blocks.append((file, block[max(0, first) : max(0, first + self._size)]))
            first -= len(block)
        return self._corpus(blocks, [self.seed, epoch, place + 1])

    def _corpus(self, blocks: list[tuple[int, Sequence[int]]], seed: int | list[int]) -> Corpus:
        numbers: list[list[int]] = [[] for _ in self.files]
        for file, block in blocks:
            numbers[file] += block
        docs = [file.pick(some) for file, some in zip(self.files, numbers, strict=True)]
        corpus = Corpus(docs, self.labels, self.batch_size, seed, self.replay)
        corpus.numbers[: corpus.epoch_size] = [number for some in numbers for number in some]
        return corpus
