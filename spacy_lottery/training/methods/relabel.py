"""The default recipe: lottery training on weak labels that the clean set has corrected."""

from collections.abc import Sequence
from typing import cast

import numpy
from numpy.typing import NDArray
from spacy.language import Language
from torch import Tensor
from tqdm import tqdm

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.chain import Floats
from spacy_lottery.pipeline.component import Loss, Targets
from spacy_lottery.pipeline.heads.base import Head
from spacy_lottery.pipeline.heads.tagging import SoftmaxHead
from spacy_lottery.pipeline.model import Scores
from spacy_lottery.training.corpus import Corpus, Refiner, get_ner
from spacy_lottery.training.plan import Block, Plan
from spacy_lottery.training.teachers import teacher_scores

_TEMPERATURE = 1.5  # a model of 100 sentences is too sure of itself
_NEVER = -1e4
_FEW = 5  # mentions. On dev data, a teacher found none of a type that it had seen twice
_SELF_TRAINING = {
    "budget.batch_size": 32,
    "budget.steps_factor": 3.5,
    "budget.min_epochs": 1.0,
    "budget.limit": 5000,
}


def relabel(plan: Plan) -> str:
    return _stages(plan, {"weak": 5e-5, "self-train": 5e-5}, every={}, on_weak={})


def quick(plan: Plan) -> str:
    """`relabel` on the upper half of the layers, which must then move further, in fewer steps."""
    rates = {"clean": 2e-4, "weak": 2e-4, "finetune": 1e-4, "self-train": 1e-4}
    every = {"training.before_update.frozen": 0.5, "budget.min_epochs": 1.0}
    return _stages(plan, rates, every, on_weak={"budget.steps_factor": 2.5})


def _stages(plan: Plan, rates: dict[str, float], every: Block, on_weak: Block) -> str:
    """What replaces the configs' own: rates by stage, and settings of all or of weak stages."""
    plan.default_mask = "soft"
    start = plan.init(plan.head("softmax"))
    first = plan.train("clean", start, rate=rates.get("clean"), settings=every)

    def taught_by(teachers: list[str], **settings: float) -> Block:
        return {
            "corpora": ["weak"],
            "replay": "clean",
            "loss": {"@losses": "spacy_lottery.cross_entropy.v1"},
            "refiner": {"@misc": "spacy_lottery.relabelling.v1", "teachers": teachers, **settings},
        }

    lesson: Block = taught_by([first]) | {"rate": rates["weak"], "settings": every | on_weak}
    backbone = plan.train("weak", start, mask=plan.mask(start), **lesson)
    tuned = plan.train("finetune", backbone, rate=rates.get("finetune"), settings=every)
    # These teachers have learnt most of what the weak labels know, which then count for less.
    lesson = taught_by([first, tuned], trust=0.5, sharpness=2.0, hide=0.15)
    lesson |= {"rate": rates["self-train"], "settings": _SELF_TRAINING | every | on_weak}
    return plan.train("finetune", tuned, name="self-train", **lesson)


def build_relabelling(
    teachers: list[str], trust: float = 1.0, sharpness: float = 1.0, hide: float = 0.0
) -> Refiner:
    """Give each word "soft" labels, from the `teachers`' opinion and its weak label.

    A tag weighs (P(tag | text) * P(weak label | tag) ** trust) ** sharpness. Replayed sentences are
    clean, and keep their labels. Each epoch, a `hide` share of the words is masked.
    """
    if not teachers or trust < 0 or sharpness <= 0 or not 0 <= hide < 1:
        raise LotteryError("Need a teacher, trust >= 0, sharpness > 0 and 0 <= hide < 1")

    def refine(nlp: Language, corpus: Corpus, step: int) -> None:
        if step == 0:
            head, allowed = cast(SoftmaxHead, get_ner(nlp).head), corpus.targets["allowed"]
            weak = (numpy.arange(len(corpus.docs)) < corpus.epoch_size).repeat(corpus.lengths)
            # "Unknown" is a label too: where a file marks only its entities, it stands for O.
            labels = numpy.where(allowed.all(1), allowed.shape[1], allowed.argmax(1))[weak]

            def marginals(scores: Floats) -> Floats:
                return head.chain(scores, corpus.lengths.tolist()).marginals()

            opinion = _opinion(teachers, corpus)
            if not weak.all():
                _defer_on_unlearnt_types(opinion, allowed, weak)
            noise = noise_model(marginals(opinion)[weak], labels)
            scores = numpy.where(allowed | weak[:, None], opinion / _TEMPERATURE, _NEVER)
            scores[weak] += trust * numpy.log(noise).T[labels]
            corpus.targets["soft"] = marginals(sharpness * scores).astype(numpy.float32)
        if hide and step % corpus.epoch_steps == 0:
            corpus.views = [corpus.hide(corpus.random.random(corpus.lengths.sum()) < hide)]

    return refine


def noise_model(truth: Floats, labels: NDArray[numpy.int64]) -> Floats:
    """P(weak label | true tag) as (tags, labels), counted over words with `truth` for their tags.

    The teachers stand in for gold labels, so the weak sources need not be known. Each tag gets one
    more word that is labelled right, and one that is labelled by chance.
    """
    chance = numpy.bincount(labels, minlength=truth.shape[1]) + 1
    counts = numpy.stack([numpy.bincount(labels, weights, len(chance)) for weights in truth.T])
    counts = counts + numpy.eye(*counts.shape) + chance / chance.sum()
    return counts / counts.sum(1, keepdims=True)


def _defer_on_unlearnt_types(
    opinion: Floats, allowed: NDArray[numpy.bool_], weak: NDArray[numpy.bool_]
) -> None:
    """Where a weak label has a type that the clean set hardly has, the teachers' O counts for it.

    From them, O means only "none of the types that we know".
    """
    labelled, tags = ~allowed[:, 0], allowed.argmax(1)
    types = (tags - 1) // 2
    seen, claimed = (
        numpy.bincount(types[part & labelled & (tags % 2 == 1)], minlength=allowed.shape[1] // 2)
        for part in (~weak, weak)
    )
    # Were the weak labels right, the clean set would have this many. Far fewer refute them.
    expected = claimed * (~weak).sum() / weak.sum()
    unlearnt = (seen == 0) | ((seen < _FEW) & (expected < 2 * _FEW))
    words = numpy.flatnonzero(weak & labelled & unlearnt[types])
    pairs = opinion[words, 0], opinion[words, tags[words]]
    opinion[words, 0], opinion[words, tags[words]] = numpy.sort(pairs, axis=0)


def build_cross_entropy() -> Loss:
    """Against the "soft" labels, for each word."""

    def loss(head: Head, scores: Scores, targets: Targets) -> Tensor:
        return -(targets["soft"] * scores.values).sum(-1).mean()

    return loss


def _opinion(teachers: Sequence[str], corpus: Corpus) -> Floats:
    """The mean of the teachers' log-probabilities, (words, tags)."""
    with tqdm.external_write_mode():  # the stage's bar is up already
        print(f"Relabelling {corpus.epoch_size:,} sentences.", flush=True)
    keep = corpus.epoch_size <= _SELF_TRAINING["budget.limit"]  # or self-training reads a sample
    total = numpy.zeros(corpus.targets["allowed"].shape)
    for teacher in teachers:
        total += teacher_scores(teacher, corpus.docs, keep)
    return total / len(teachers)
