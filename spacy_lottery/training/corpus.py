"""A stage's training data, as its label refiner sees and changes it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Protocol, cast

import numpy
import torch
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch

from spacy_lottery.pipeline.component import TARGETS, LotteryNER
from spacy_lottery.pipeline.encoder import Encoder
from spacy_lottery.pipeline.gold import allowed_tags, word_mask
from spacy_lottery.pipeline.model import Scores
from spacy_lottery.pipeline.windows import MASK
from spacy_lottery.progress import track_docs
from spacy_lottery.training.sentences import unlabelled


class Refiner(Protocol):
    """Called before each step with the model in training, to change what the corpus teaches.

    A large corpus comes in parts, and `step` counts from 0 in each.
    """

    def __call__(self, nlp: Language, corpus: Corpus, step: int) -> None: ...


class Corpus:
    """Sentences, and for each of their words the targets that the loss is handed.

    targets: arrays with one row for each word of the corpus. "allowed" starts as the labels' BIO
        tags (see `allowed_tags`), and a refiner may change it or add others.
    views: the spellings in which each sentence is trained on. A refiner may replace the
        sentences' own, or add an augmented one. The loss gets each word's "view" and "place".
    sources: for each sentence, the index of the file that it came from.
    numbers: for each sentence, its place in that file.
    epoch_size: how many sentences make an epoch. Those of `replay` come after them.
    earlier_steps: how many steps the stage made before this part of its corpus.
    """

    def __init__(
        self,
        files: Sequence[Sequence[Doc]],
        labels: Sequence[str],
        batch_size: int,
        seed: int | Sequence[int],
        replay: Sequence[Doc] = (),
    ) -> None:
        self.epoch_size = sum(map(len, files))
        files = [*files, replay]
        self.docs = [doc for docs in files for doc in docs]
        self.sources = numpy.arange(len(files)).repeat([len(docs) for docs in files])
        self.numbers = numpy.concatenate([numpy.arange(len(docs)) for docs in files])
        self.views = [[unlabelled(doc) for doc in self.docs]]
        pairs = zip(self.views[0], self.docs, strict=True)
        allowed = [allowed_tags(Example(bare, doc), labels) for bare, doc in pairs]
        self.targets: dict[str, NDArray[Any]] = {"allowed": numpy.concatenate(allowed)}
        self.lengths = numpy.array([len(rows) for rows in allowed])
        self.starts = self.lengths.cumsum() - self.lengths
        self.epoch_steps = math.ceil(self.epoch_size / batch_size)
        self.earlier_steps = 0
        self.random = numpy.random.default_rng(seed)
        self._to_read: list[list[int]] = []
        self._to_replay: list[int] = []

    def batches(self) -> Iterator[list[int]]:
        """The rest of a shuffled epoch, with some of the replayed sentences in each batch."""
        size = replay_size(len(self.docs) - self.epoch_size)
        if not self._to_read:
            order = self.random.permutation(self.epoch_size)
            self._to_read = [x.tolist() for x in numpy.array_split(order, self.epoch_steps)][::-1]
        while self._to_read:
            if len(self._to_replay) < size:
                replayed = self.random.permutation(range(self.epoch_size, len(self.docs)))
                self._to_replay += replayed.tolist()
            batch, self._to_replay = self._to_replay[:size], self._to_replay[size:]
            yield self._to_read.pop() + batch

    @property
    def between_epochs(self) -> bool:
        return not self._to_read

    def state_dict(self) -> dict[str, Any]:
        """All that training and a refiner may have changed."""
        return {
            "targets": {name: torch.from_numpy(rows) for name, rows in self.targets.items()},
            "views": [_words(docs) for docs in self.views],
            "random": self.random.bit_generator.state,
            "order": (self._to_read, self._to_replay),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.targets = {name: rows.cpu().numpy() for name, rows in state["targets"].items()}
        self.views = [self.respell(words) for words in state["views"]]
        self.random.bit_generator.state = state["random"]
        self._to_read, self._to_replay = state["order"]

    def examples(self, index: int) -> Iterator[Example]:
        """One sentence in each of its views."""
        place = self.starts[index] + numpy.arange(self.lengths[index])
        targets = {name: rows[place] for name, rows in self.targets.items()} | {"place": place}
        for view, docs in enumerate(self.views):
            reference = self.docs[index].copy()
            reference.user_data[TARGETS] = targets | {"view": numpy.full(len(place), view)}
            yield Example(docs[index], reference)

    def steps(self, epochs: float) -> int:
        return max(1, round(epochs * self.epoch_steps))

    def words(self) -> list[str]:
        return _words(self.docs)

    def hide(self, hidden: NDArray[numpy.bool_]) -> list[Doc]:
        """The sentences with the `hidden` words masked, for use as a view."""
        pairs = zip(self.words(), hidden, strict=True)
        return self.respell([MASK + word if masked else word for word, masked in pairs])

    def respell(self, words: Sequence[str]) -> list[Doc]:
        """The sentences with `words` in the places of their own, for use as a view."""
        docs = []
        for doc, start in zip(self.docs, self.starts.tolist(), strict=True):
            tokens = [token.text for token in doc]
            for offset, i in enumerate(numpy.flatnonzero(word_mask(doc))):
                tokens[i] = words[start + offset]
            docs.append(unlabelled(doc, tokens))
        return docs


def _words(docs: Sequence[Doc]) -> list[str]:
    return [token.text for doc in docs for token in doc if not token.text.isspace()]


def replay_size(sentences: int) -> int:
    """How many of them a batch gets. As in a budget, a small corpus is passed over more often."""
    return math.ceil(math.sqrt(sentences) / 4)


def get_ner(nlp: Language) -> LotteryNER:
    return cast(LotteryNER, nlp.get_pipe("lottery_ner"))


def get_encoder(nlp: Language) -> Encoder:
    return cast(Any, nlp.get_pipe("transformer")).model


def predict_scores(nlp: Language, docs: Sequence[Doc]) -> Iterator[Scores]:
    """The head's scores for `docs` without dropout, a batch at a time."""
    encoded = cast(Any, nlp.get_pipe("transformer")).pipe(map(unlabelled, docs))
    tracked = track_docs(encoded, "Predicting", (doc.text for doc in docs))
    return map(get_ner(nlp).model.predict, minibatch(tracked, 128))


def predict_probabilities(nlp: Language, docs: Sequence[Doc]) -> NDArray[numpy.float32]:
    """(words, tags), from a head whose scores are the tags' log-probabilities."""
    return numpy.concatenate([s.values.exp().cpu().numpy() for s in predict_scores(nlp, docs)])
