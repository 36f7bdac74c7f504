"""What a stage's config hands to spaCy's loop: readers, the batcher and the loss callback."""

import ctypes
import platform
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from spacy.language import Language
from spacy.training import Example

from spacy_lottery.pipeline.component import Loss, likelihood
from spacy_lottery.training.corpus import Corpus, get_ner
from spacy_lottery.training.sentences import Paths, load_sentences, unlabelled

Reader = Callable[[Language], Iterable[Example]]
_ENDS_BATCH = "ends_batch"


@dataclass
class Feed:
    """Reads the rest of one shuffled epoch a call, for `max_epochs = -1`.

    spaCy then pulls examples as it trains, so the refiner sees the model as it is at each step.
    """

    load: Callable[[Language], Corpus]
    refiner: Callable | None
    corpus: Corpus | None = None
    step: int = 0

    def __call__(self, nlp: Language) -> Iterator[Example]:
        corpus = self.corpus = self.corpus or self.load(nlp)
        for batch in corpus.batches():
            if self.refiner:
                self.refiner(nlp, corpus, self.step)
            self.step += 1
            examples = [example for index in batch for example in corpus.examples(index)]
            examples[-1].reference.user_data[_ENDS_BATCH] = True
            yield from examples

    def state_dict(self) -> dict[str, Any]:
        assert self.corpus is not None
        return {"step": self.step, "corpus": self.corpus.state_dict()}

    def load_state_dict(self, nlp: Language, state: dict[str, Any]) -> None:
        self.step, self.corpus = state["step"], self.load(nlp)
        self.corpus.load_state_dict(state["corpus"])


def read_epochs(
    path: Paths,
    batch_size: int,
    seed: int,
    refiner: Callable | None = None,
    limit: int | None = None,
    replay: str | None = None,
) -> Reader:
    """A file of more than `limit` sentences is sampled. Each batch also gets a few of `replay`."""

    def load(nlp: Language) -> Corpus:
        files = [
            Random(seed).sample(docs, limit) if limit and limit < len(docs) else docs
            for docs in load_sentences(path)
        ]
        replayed = load_sentences(replay)[0] if replay else ()
        return Corpus(files, get_ner(nlp).labels, batch_size, seed, replayed)

    return Feed(load, refiner)


def read_dev(path: Paths) -> Reader:
    """Read a dev set, or nothing when there is none."""

    def read(nlp: Language) -> list[Example]:
        corpora = load_sentences(path) if path else []
        return [Example(unlabelled(doc), doc) for docs in corpora for doc in docs]

    return read


def batch_as_read() -> Callable[[Iterable[Any]], Iterator[list[Any]]]:
    """Keep the reader's batches, in which a sentence's views lie together."""

    def batch(examples: Iterable[Example]) -> Iterator[list[Example]]:
        pending = []
        for example in examples:
            pending.append(example)
            if example.reference.user_data.get(_ENDS_BATCH):
                yield pending
                pending = []
        if pending:
            yield pending

    return batch


def use_loss(loss: Callable) -> Callable[[Language, dict[str, Any]], None]:
    """Give the component its loss. The config cannot: spaCy ignores a sourced one's settings."""

    def before_update(nlp: Language, progress: dict[str, Any]) -> None:
        if progress["step"] == 0:
            get_ner(nlp).loss = loss
            keep_freed_memory()

    return before_update


def build_likelihood() -> Loss:
    """The head's own negative log-likelihood."""
    return likelihood


def keep_freed_memory() -> None:
    """Stop glibc from handing each large tensor back to the kernel, and faulting it in again."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_mmap_max, 0)
        libc.mallopt(m_trim_threshold, 2**31 - 1)
