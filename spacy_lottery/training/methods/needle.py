"""NEEDLE (Jiang et al., ACL 2021): weak labels completed by a clean model, and weighed by trust."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy
import spacy
import torch
from numpy.typing import NDArray
from spacy.language import Language
from torch import Tensor

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.chain import Floats, Ints
from spacy_lottery.pipeline.component import Loss, Targets
from spacy_lottery.pipeline.heads.base import Head, known_words
from spacy_lottery.pipeline.heads.tagging import CRFHead
from spacy_lottery.pipeline.model import Scores
from spacy_lottery.training.corpus import Corpus, Refiner, get_ner, predict_scores
from spacy_lottery.training.files import Sentences
from spacy_lottery.training.methods.masked_lm import check_masked_lm
from spacy_lottery.training.plan import Plan

_MAX_TRUST, _FLOOR = 0.95, 1e-4
_HOLD_OUT = 5  # with no dev set, every fifth clean sentence calibrates


def needle(plan: Plan, mlm_epochs: float = 0.0) -> str:
    head = plan.head("crf")
    if odd := {*plan.corpora.get("dev", ())} - {*plan.labels}:
        raise LotteryError(f"needle calibrates on the dev data, whose label {min(odd)} it lacks")
    if mlm_epochs:
        check_masked_lm(plan.encoder)
        adapted = plan.train(
            "weak",
            plan.init("vector", name="mlm-init"),
            name="mlm",
            phase="init-model",
            loss={"@losses": "spacy_lottery.masked_lm.v1", "encoder": plan.encoder},
            refiner={"@misc": "spacy_lottery.word_masking.v1"},
            settings={"budget.epochs": mlm_epochs},
        )
        start = plan.init(head, source=adapted)
    else:
        start = plan.init(head)
    every = 1 if "dev" in plan.corpora else _HOLD_OUT
    hold_out = {"@misc": "spacy_lottery.hold_out.v1", "every": every} if every > 1 else None
    teacher = plan.train("clean", start, refiner=hold_out)
    mask = plan.mask(start)
    backbone = plan.train(
        "weak",
        start if mask else teacher,  # lottery training goes back to the first weights
        ["weak", "clean"],
        mask=mask,
        loss={"@losses": "spacy_lottery.noise_aware.v1"},
        refiner={
            "@misc": "spacy_lottery.completion.v1",
            "teacher": teacher,
            "calibration": plan.corpus("clean" if hold_out else "dev"),
            "every": every,
        },
        rate=5e-5,
        settings=None if mask else {"budget.steps_factor": 0.0},  # one epoch
    )
    return plan.train("finetune", backbone)


def build_hold_out(every: int) -> Refiner:
    """Hide the labels of each `every`-th sentence, so that it can test the model afterwards."""
    if every < 2:
        raise LotteryError(f"Need every >= 2 to leave something to train on, got {every}")

    def refine(nlp: Language, corpus: Corpus, step: int) -> None:
        if step == 0:
            held = corpus.numbers % every == 0
            corpus.targets["allowed"][held.repeat(corpus.lengths)] = True

    return refine


def build_completion(teacher: str, calibration: str, every: int = 1) -> Refiner:
    """Complete the first file's labels with the `teacher`'s, and give each sentence its "trust".

    Trust is min(0.95, r + (1 - r) * a). r is the share of words in weak entities, and a how often
    the teacher is wholly right at that score on each `every`-th sentence of `calibration`.
    Sentences of the other files are clean, and have a trust of 1.
    """
    if every < 1:
        raise LotteryError(f"Need every >= 1, got {every}")

    def refine(nlp: Language, corpus: Corpus, step: int) -> None:
        if step:
            return
        model = spacy.load(Path(teacher))
        file = Sentences(calibration)
        gold = Corpus([file.pick(range(0, len(file), every))], get_ner(nlp).labels, 1, 0)
        tags, gold_scores = _decode(model, gold)
        right = gold.targets["allowed"][numpy.arange(len(tags)), tags]
        edges, accuracy = calibrate(gold_scores, numpy.logical_and.reduceat(right, gold.starts))

        allowed = corpus.targets["allowed"]
        tags, scores = _decode(model, corpus)
        r = numpy.add.reduceat(~allowed[:, 0], corpus.starts, dtype=float) / corpus.lengths
        a = accuracy[edges.searchsorted(scores, side="right")]
        weak = corpus.sources == 0
        trust = numpy.where(weak, numpy.minimum(_MAX_TRUST, r + (1 - r) * a), 1.0)
        corpus.targets["trust"] = trust.repeat(corpus.lengths).astype(numpy.float32)
        words = weak.repeat(corpus.lengths)
        completed = complete(allowed, tags, corpus.starts)
        allowed[words] = numpy.eye(allowed.shape[1], dtype=bool)[completed[words]]

    return refine


def complete(allowed: NDArray[numpy.bool_], predicted: Ints, starts: Ints) -> Ints:
    """A word in a weak entity keeps its tag, and any other takes the predicted one.

    An I- that no longer follows its own type becomes a B-.
    """
    tags = numpy.where(allowed[:, 0], predicted, allowed.argmax(1))
    before = numpy.roll(tags, 1)
    before[starts] = 0
    stray = (tags > 0) & (tags % 2 == 0) & ((before + 1) // 2 != tags // 2)
    return tags - stray


def calibrate(scores: Floats, right: NDArray[numpy.bool_]) -> tuple[Floats, Floats]:
    """Histogram binning: the inner edges of about 50 bins of 10 or more, and their accuracy."""
    ranked = numpy.sort(scores)
    size = max(10, len(scores) // 50)
    edges = numpy.unique(ranked[size : len(ranked) - size + 1 : size])
    edges = edges[edges > ranked[0]]  # ties at the bottom would leave the first bin empty
    bins = edges.searchsorted(scores, side="right")
    return edges, numpy.bincount(bins, right) / numpy.bincount(bins)


def build_noise_aware() -> Loss:
    """-c log P - (1 - c) log(1 - P) per known word, for a sentence's trust c and probability P."""

    def loss(head: Head, scores: Scores, targets: Targets) -> Tensor:
        allowed = targets["allowed"]
        log_p = cast(CRFHead, head).sequence_log_likelihoods(*scores, allowed)
        trust = _by_sentence(targets["trust"], scores.lengths)
        log_other = (-torch.expm1(log_p)).clamp(min=_FLOOR).log()
        total = -(trust * log_p + (1 - trust) * log_other)
        known = torch.stack([words.sum() for words in known_words(allowed).split(scores.lengths)])
        return (total * (known > 0)).sum() / known.sum().clamp(min=1)

    return loss


def _by_sentence(values: Tensor, lengths: Sequence[int]) -> Tensor:
    return torch.stack([words[0] for words in values.split(list(lengths))])


def _decode(model: Language, corpus: Corpus) -> tuple[Ints, Floats]:
    """Each word's Viterbi tag, and each sentence's path score divided by its length."""
    head = cast(CRFHead, get_ner(model).head)
    paths = [head.chain(*scores).best_path() for scores in predict_scores(model, corpus.docs)]
    tags, scores = map(numpy.concatenate, zip(*paths, strict=True))
    return tags, scores / corpus.lengths
