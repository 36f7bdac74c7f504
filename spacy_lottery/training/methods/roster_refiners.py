"""The label refiners of RoSTER's three stages."""

import numpy
import torch
from numpy.typing import NDArray
from spacy.language import Language

from spacy_lottery.errors import LotteryError
from spacy_lottery.training.corpus import Corpus, Refiner, get_ner, predict_probabilities
from spacy_lottery.training.methods.masked_lm import augment
from spacy_lottery.training.methods.sharpening import normalise, sharpen
from spacy_lottery.training.teachers import teacher_scores


def build_noise_removal(
    tau: float = 0.7, drop_o: float = 0.5, every_epochs: float = 1.5
) -> Refiner:
    """Ignore a `drop_o` share of the O words for good, and for a while labels that are in doubt.

    Doubt, a probability of `tau` or less, is measured afresh `every_epochs`. It never takes "is an
    entity" from a word, nor its type from more than 90% of a type's words.
    """
    if not (0 <= tau < 1 and 0 <= drop_o < 1 and every_epochs > 0):
        raise LotteryError("Need 0 <= tau < 1, 0 <= drop_o < 1 and every_epochs > 0")

    def refine(nlp: Language, corpus: Corpus, step: int) -> None:
        allowed = corpus.targets["allowed"]
        in_entity = ~allowed[:, 0]
        if step == 0:
            allowed[~in_entity & (corpus.random.random(len(allowed)) < drop_o)] = True
        # An untrained model's doubt says nothing, but a later part meets a trained one.
        if step + corpus.earlier_steps and step % min(corpus.steps(every_epochs), 200) == 0:
            p = predict_probabilities(nlp, corpus.docs)
            tags = get_ner(nlp).head.own_tags(torch.from_numpy(allowed)).numpy()  # type: ignore[operator]
            types = tags[:, 1:].argmax(1)
            keep_type = normalise(p[:, 1:])[numpy.arange(len(p)), types] > tau
            for kind in numpy.unique(types[in_entity]):
                words = in_entity & (types == kind)
                keep_type[words] |= keep_type[words].mean() < 0.1
            keep_entity = in_entity | ((p * tags).sum(1) > tau)
            corpus.targets |= {"keep_entity": keep_entity, "keep_type": keep_type}

    return refine


def build_ensemble(members: list[str]) -> Refiner:
    """Label the corpus with the mean distribution of the pipelines at `members`."""
    _check_members(members)

    def refine(nlp: Language, corpus: Corpus, step: int) -> None:
        if step == 0:
            mean = _mean_prediction(members, corpus)
            corpus.targets |= {"entity": 1 - mean[:, 0], "types": normalise(mean[:, 1:])}

    return refine


def build_augmented_teacher(
    members: list[str], every_steps: int = 100, cut: float = 0.8
) -> Refiner:
    """Sharpen the model's own types where e >= `cut`, and add a new augmented view each epoch.

    The target for e stays the ensemble's.
    """
    _check_members(members)
    if every_steps < 1 or not 0 <= cut <= 1:
        raise LotteryError(f"Need every_steps >= 1 and 0 <= cut <= 1, got {every_steps} and {cut}")

    def refine(nlp: Language, corpus: Corpus, step: int) -> None:
        if step == 0:
            corpus.targets["entity"] = 1 - _mean_prediction(members, corpus)[:, 0]
        if step % corpus.epoch_steps == 0:
            corpus.views[1:] = [augment(nlp, corpus)]
        if step % every_steps == 0:
            p = predict_probabilities(nlp, corpus.docs)
            sure = 1 - p[:, 0] >= cut
            types = numpy.zeros_like(p[:, 1:])
            types[sure] = sharpen(normalise(p[sure, 1:]))
            corpus.targets |= {"types": types, "sure": sure}

    return refine


def _check_members(members: list[str]) -> None:
    if not members:
        raise LotteryError("An ensemble needs at least one member")


def _mean_prediction(members: list[str], corpus: Corpus) -> NDArray[numpy.float32]:
    return numpy.mean([numpy.exp(teacher_scores(path, corpus.docs)) for path in members], axis=0)
