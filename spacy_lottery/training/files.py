"""A stage's DocBin files as numbered sentences, of which any can be read without the rest."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

from spacy.tokens import Doc
from spacy.training.corpus import walk_corpus
from spacy.vocab import Vocab

from spacy_lottery.data.codecs import cached_codecs
from spacy_lottery.data.shards import Shards
from spacy_lottery.errors import LotteryError
from spacy_lottery.training.sentences import sentences_of

Paths = str | list[str] | None
_BLOCK = 256


class Sentences:
    """Those of a .spacy file, or of a folder of them.

    They never share the pipeline's vocabulary, which is saved: users' text stays out of the model.
    """

    def __init__(self, path: str) -> None:
        if not Path(path).exists():
            raise LotteryError(f"{path} does not exist")
        files = [_count(x.resolve(), x.stat().st_mtime_ns) for x in walk_corpus(path, ".spacy")]
        self._shards = [(shards, i) for shards, _, _ in files for i in range(len(shards))]
        self._starts = [0, *accumulate(size for _, sizes, _ in files for size in sizes)]
        self.tokens = sum(tokens for _, _, tokens in files)
        if not len(self):
            raise LotteryError(f"{path} holds no sentence. `spacy-lottery convert` writes .spacy.")

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Doc]:
        return (doc for place in self._shards for doc in _read(*place, Vocab()))

    def count(self, limit: int | None) -> int:
        return min(len(self), limit or len(self))

    def blocks(self, limit: int | None, seed: int) -> list[Sequence[int]]:
        """The numbers of all the sentences, or of a sample of `limit`, in short runs."""
        runs: list[Sequence[int]] = [range(*ends) for ends in pairwise(self._starts)]
        if self.count(limit) < len(self):
            runs = [Random(seed).sample(range(len(self)), self.count(limit))]
        return [run[i : i + _BLOCK] for run in runs for i in range(0, len(run), _BLOCK)]

    def pick(self, numbers: Sequence[int]) -> list[Doc]:
        wanted, found, vocab = defaultdict(set), {}, Vocab()
        for number in numbers:
            wanted[bisect_right(self._starts, number) - 1].add(number)
        with cached_codecs():
            for shard, chosen in wanted.items():
                # Reading a shard fills a vocabulary with all its words, so a few are copied out.
                few = 2 * len(chosen) < self._starts[shard + 1] - self._starts[shard]
                docs = _read(*self._shards[shard], Vocab() if few else vocab)
                for number, doc in enumerate(docs, self._starts[shard]):
                    if number in chosen:
                        found[number] = Doc(vocab).from_bytes(doc.to_bytes()) if few else doc
        return [found[number] for number in numbers]


def open_sentences(paths: Paths) -> list[Sentences]:
    if not paths:
        raise LotteryError("No corpus is set. Give one with --paths.train FILE.spacy")
    return [Sentences(path) for path in ([paths] if isinstance(paths, str) else paths)]


def _read(shards: Shards, number: int, vocab: Vocab) -> Iterator[Doc]:
    return (sentence for doc in shards.docs(number, vocab) for sentence in sentences_of(doc))


@lru_cache(maxsize=4096)  # spaCy resolves a config, and so each budget in it, many times over
def _count(path: Path, modified: int) -> tuple[Shards, list[int], int]:
    """The file, the sentences in each of its shards, and all their tokens."""
    shards, sizes, tokens = Shards(path), [], 0
    for number in range(len(shards)):
        lengths = list(map(len, _read(shards, number, Vocab())))
        sizes.append(len(lengths))
        tokens += sum(lengths)
    return shards, sizes, tokens
