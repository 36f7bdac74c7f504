"""What a stage's config hands to spaCy's loop: readers, the batcher and the loss callback."""

import gc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from spacy.language import Language
from spacy.training import Example

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.component import Loss, likelihood
from spacy_lottery.training.corpus import Corpus, get_encoder, get_ner
from spacy_lottery.training.files import Paths, Sentences, open_sentences
from spacy_lottery.training.freezing import freeze
from spacy_lottery.training.memory import keep_few_kernels, keep_freed_memory
from spacy_lottery.training.sentences import unlabelled
from spacy_lottery.training.streaming import Stream

Reader = Callable[[Language], Iterable[Example]]
_ENDS_BATCH = "ends_batch"


@dataclass
class Feed:
    """Reads the rest of one shuffled epoch a call, for `max_epochs = -1`.

    spaCy then pulls examples as it trains, so the refiner sees the model as it is at each step.
    """

    open: Callable[[Language], Stream]
    refiner: Callable | None
    stream: Stream | None = None
    corpus: Corpus | None = None
    step: int = 0
    part: int | None = None  # of the stream, unless the corpus is all of it

    def __call__(self, nlp: Language) -> Iterator[Example]:
        stream = self.stream = self.stream or self.open(nlp)
        if self.corpus is None:
            self._load(0 if stream.parts > 1 else None)
        elif self.part is not None and self.corpus.between_epochs:
            self._load(self.part + 1)
        yield from self._examples(nlp)
        while self.part is not None and (self.part + 1) % stream.parts:
            self._load(self.part + 1)
            yield from self._examples(nlp)

    def _load(self, part: int | None) -> None:
        assert self.stream is not None
        if self.corpus:
            self.corpus = None
            gc.collect()  # documents with span groups are cycles
        self.corpus = self.stream.whole() if part is None else self.stream.part(part)
        self.part, self.corpus.earlier_steps = part, self.step

    def _examples(self, nlp: Language) -> Iterator[Example]:
        corpus = self.corpus
        assert corpus is not None
        for batch in corpus.batches():
            if self.refiner:
                self.refiner(nlp, corpus, self.step - corpus.earlier_steps)
            self.step += 1
            examples = [example for index in batch for example in corpus.examples(index)]
            examples[-1].reference.user_data[_ENDS_BATCH] = True
            yield from examples

    def state_dict(self) -> dict[str, Any]:
        assert self.corpus is not None
        place = {"step": self.step, "part": self.part, "part_start": self.corpus.earlier_steps}
        return place | {"corpus": self.corpus.state_dict()}

    def load_state_dict(self, nlp: Language, state: dict[str, Any]) -> None:
        self.stream = self.open(nlp)
        self._load(state.get("part"))
        assert self.corpus is not None
        self.step, self.corpus.earlier_steps = state["step"], state.get("part_start", 0)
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

    def open_stream(nlp: Language) -> Stream:
        replayed = list(Sentences(replay)) if replay else ()
        return Stream(open_sentences(path), get_ner(nlp).labels, batch_size, seed, limit, replayed)

    return Feed(open_stream, refiner)


def read_dev(path: Paths) -> Reader:
    """Read a dev set, or nothing when there is none."""

    def read(nlp: Language) -> list[Example]:
        files = open_sentences(path) if path else []
        return [Example(unlabelled(doc), doc) for file in files for doc in file]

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


def use_loss(loss: Callable, frozen: float = 0.0) -> Callable[[Language, dict[str, Any]], None]:
    """Give the component its loss, and freeze the lowest `frozen` share of the encoder's layers.

    The components' own blocks cannot: spaCy ignores a sourced one's settings.
    """
    if not 0 <= frozen < 1:
        raise LotteryError(f"frozen is a share of the layers, from 0 to under 1, got {frozen}")

    def before_update(nlp: Language, progress: dict[str, Any]) -> None:
        if progress["step"] == 0:
            get_ner(nlp).loss = loss
            if frozen:
                freeze(get_encoder(nlp).transformer, frozen)
            keep_freed_memory()
            keep_few_kernels()

    return before_update


def build_likelihood() -> Loss:
    """The head's own negative log-likelihood."""
    return likelihood
