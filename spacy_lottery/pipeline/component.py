"""The `lottery_ner` pipeline component."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy
import torch
from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer
from torch import Tensor

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.batching import parts
from spacy_lottery.pipeline.confidence import Calibration
from spacy_lottery.pipeline.gold import allowed_tags, word_mask
from spacy_lottery.pipeline.heads.base import Head
from spacy_lottery.pipeline.listener import TensorCleaner
from spacy_lottery.pipeline.model import HeadShim, Scores

# In a reference document's user_data: {name: array with one row a word}, for the loss to read.
# "allowed" is always there, from the document's labels unless it is given.
TARGETS = "targets"
Targets = dict[str, Tensor]
Loss = Callable[[Head, Scores, Targets], Tensor]
Found = list[tuple[int, int, str, float]]  # start token, end token, label, confidence

_PASS_TOKENS = 20_000  # the head copies its input, so it takes a batch of long documents in parts

if not Span.has_extension("confidence"):
    Span.set_extension("confidence", default=None)


def likelihood(head: Head, scores: Scores, targets: Targets) -> Tensor:
    return head.loss(scores.values, scores.lengths, targets["allowed"])


class LotteryNER(TrainablePipe, TensorCleaner):
    """Sets `doc.ents` and `ent._.confidence`. Entities that are already set are kept.

    threshold: leave out the entities whose confidence is lower.
    keep_tensors: leave `doc._.trf_data` on the documents, for code that reads it later.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "lottery_ner",
        *,
        threshold: float = 0.0,
        keep_tensors: bool = False,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise LotteryError(f"threshold is a probability from 0 to 1, got {threshold}")
        self.vocab, self.model, self.name = vocab, model, name
        # Not in `cfg`, which loading fills in after the config and its overrides.
        self.threshold, self.keep_tensors = threshold, keep_tensors
        self.cfg: dict[str, Any] = {"labels": []}
        self.scorer = _score
        self.loss: Loss = likelihood
        self.losses: list[float] = []  # of each update

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> tuple[str, ...]:
        return self.labels

    @property
    def head(self) -> Head:
        return cast(HeadShim, self.model.shims[0]).head

    @property
    def calibration(self) -> Calibration | None:
        """With none, a confidence is the head's own probability. Training removes it."""
        stored = self.cfg.get("calibration")
        return Calibration(**stored) if stored else None

    @calibration.setter
    def calibration(self, value: Calibration | None) -> None:
        self.cfg["calibration"] = value and value._asdict()

    def add_label(self, label: str) -> int:
        if label in self.labels:
            return 0
        self._allow_extra_label()
        self.cfg["labels"].append(label)
        self.vocab.strings.add(label)
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        if labels is None:
            labels = sorted({ent.label_ for eg in get_examples() for ent in eg.reference.ents})
        for label in labels:
            self.add_label(label)
        self._require_labels()
        self.model.set_dim("nO", len(self.labels))
        self.model.initialize()
        self.calibration = None

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> LotteryNER:
        try:
            return super().from_disk(path, exclude=exclude)
        except ValueError as error:
            raise LotteryError(f"{path} is damaged, or does not fit the config: {error}") from None

    def predict(self, docs: Iterable[Doc]) -> list[Found]:
        """For each document, its new entities."""
        return [found for part in parts(docs, len, _PASS_TOKENS) for found in self._predict(part)]

    def _predict(self, docs: list[Doc]) -> list[Found]:
        found: list[Found] = [[] for _ in docs]
        words = [numpy.flatnonzero(word_mask(doc)) for doc in docs]
        if not any(map(len, words)):
            return found
        scores = self.model.predict(docs)
        tokens = numpy.concatenate(words).tolist()
        owners = numpy.arange(len(docs)).repeat(scores.lengths)
        taken = [doc.to_array(ENT_IOB) % 2 == 1 for doc in docs]
        taken_words = numpy.concatenate([t[w] for t, w in zip(taken, words, strict=True)])
        entities = self.head.decode(scores.values, scores.lengths, taken_words)
        confidences = [entity.confidence for entity in entities]
        if calibration := self.calibration:
            confidences = calibration(confidences).tolist()
        for entity, confidence in zip(entities, confidences, strict=True):
            i, start, end = owners[entity.start], tokens[entity.start], tokens[entity.end - 1] + 1
            # The head does not see entities on whitespace.
            if confidence >= self.threshold and not taken[i][start:end].any():
                found[i].append((start, end, self.cfg["labels"][entity.type], confidence))
        return found

    def set_annotations(self, docs: Iterable[Doc], scores: list[Found]) -> None:
        docs = list(docs)
        for doc, entities in zip(docs, scores, strict=True):
            spans = [Span(doc, start, end, label) for start, end, label, _ in entities]
            doc.set_ents([*doc.ents, *spans])
            for span, (*_, confidence) in zip(spans, entities, strict=True):
                span._.confidence = confidence
        if not self.keep_tensors:
            self.drop_tensors(docs)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        examples = list(examples)
        if not any(word_mask(eg.predicted).any() for eg in examples):
            return losses or {}
        self.calibration = None
        return super().update(examples, drop=drop, sgd=sgd, losses=losses)

    def get_loss(self, examples: Iterable[Example], scores: Scores) -> tuple[float, Tensor]:
        rows = [self._targets(eg) for eg in examples]
        values = scores.values.detach().requires_grad_()
        targets = {
            name: torch.from_numpy(numpy.concatenate([row[name] for row in rows])).to(values.device)
            for name in rows[0]
        }
        loss = self.loss(self.head, Scores(values, scores.lengths), targets)
        if not loss.isfinite():
            raise LotteryError("The loss is no longer finite. Lower the learning rate.")
        loss.backward()
        assert values.grad is not None
        self.losses.append(loss.item())
        return self.losses[-1], values.grad

    def _targets(self, example: Example) -> dict[str, Any]:
        given = example.reference.user_data.get(TARGETS, {})
        if "allowed" in given:
            return given
        return given | {"allowed": allowed_tags(example, self.labels)}


def _score(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    return get_ner_prf(examples)
