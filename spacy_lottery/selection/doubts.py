"""The words that a model is unsure of."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy
import torch
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import to_numpy

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.component import LotteryNER
from spacy_lottery.pipeline.gold import word_mask
from spacy_lottery.progress import track_docs

_PER_SENTENCE = 6  # so that no jumble of strange words outweighs ordinary sentences
_SURE_ENTITY = 0.03  # the least doubt about an entity: a model can be sure and wrong
_LEAST = 0.02


class Doubts(NamedTuple):
    """One row a doubtful word."""

    sentences: NDArray[numpy.int64]
    doubts: NDArray[numpy.float32]  # the probability that its best tag is wrong
    types: NDArray[numpy.int64]  # the likeliest type, if it is in an entity at all
    vectors: NDArray[numpy.float32]


def find_doubts(nlp: Language, texts: Sequence[str]) -> tuple[list[Doc], Doubts]:
    """The texts with the model's entities, and the doubts, also about words that it leaves out."""
    ner = next((pipe for _, pipe in nlp.pipeline if isinstance(pipe, LotteryNER)), None)
    if ner is None:
        raise LotteryError("suggest needs a pipeline with lottery_ner, such as `train` makes.")
    docs: list[Doc] = []
    rows: list[Doubts] = []
    kept, ner.keep_tensors = ner.keep_tensors, True
    try:
        for batch in minibatch(track_docs(nlp.pipe(texts), "Reading", texts), 64):
            rows += _batch_doubts(ner, batch, len(docs))
            ner.drop_tensors(batch)
            docs += batch
    finally:
        ner.keep_tensors = kept
    return docs, Doubts(*map(numpy.concatenate, zip(*rows, strict=True)))


def _batch_doubts(ner: LotteryNER, docs: list[Doc], first: int) -> Iterator[Doubts]:
    scores = ner.model.predict(docs)
    vectors = ner.model.get_ref("tok2vec").predict(docs)
    for i, values in enumerate(scores.values.cpu().split(scores.lengths)):
        doubts, classes = _word_doubts(values)
        worst = numpy.argsort(-doubts)[:_PER_SENTENCE]
        worst = worst[doubts[worst] >= _LEAST]
        types = classes[worst] // len(ner.head.prefixes)
        words = to_numpy(vectors[i])[word_mask(docs[i])][worst]
        yield Doubts(numpy.full(len(worst), first + i), doubts[worst], types, words)


def _word_doubts(scores: torch.Tensor) -> tuple[Any, Any]:
    """Each word's doubt and its likeliest class but O, from (words, classes) or from spans."""
    chances = scores.float().softmax(-1).numpy()
    if chances.ndim == 3:  # a word stands for the likeliest span that starts at it
        size, widths = chances.shape[:2]
        inside = numpy.arange(size)[:, None] + numpy.arange(widths) < size
        chances = chances[range(size), numpy.where(inside, chances[..., 0], 2).argmin(1)]
    doubts = numpy.maximum(1 - chances.max(1), _SURE_ENTITY * (chances.argmax(1) > 0))
    return doubts, chances[:, 1:].argmax(1)
