"""BOND (Liang et al., KDD 2020): a short weak stage, then teacher-student self-training."""

from spacy.language import Language
from torch import Tensor

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.component import Loss, Targets
from spacy_lottery.pipeline.heads.base import Head, mean_where
from spacy_lottery.pipeline.model import Scores
from spacy_lottery.training.corpus import Corpus, Refiner, predict_probabilities
from spacy_lottery.training.methods.sharpening import divergence, sharpen
from spacy_lottery.training.plan import Plan


def bond(plan: Plan) -> str:
    start = plan.init(plan.head("softmax", "two-part"))
    mask = plan.mask(start)
    student = plan.train(
        "weak",
        plan.train("weak", start, mask=mask),
        name="self-train",
        mask=mask,
        loss={"@losses": "spacy_lottery.soft_labels.v1"},
        refiner={"@misc": "spacy_lottery.teacher.v1"},
        rate=1e-5,
    )
    return plan.finetune(student)


def build_teacher(every_epochs: float = 1.0, cut: float = 0.9) -> Refiner:
    """Make the student the new teacher `every_epochs`, and keep its labels surer than `cut`.

    A frozen teacher always gives the same labels, so the corpus is labelled once for each.
    """
    if every_epochs <= 0 or not 0 <= cut < 1:
        raise LotteryError(f"Need every_epochs > 0 and 0 <= cut < 1, got {every_epochs} and {cut}")

    def refine(nlp: Language, corpus: Corpus, step: int) -> None:
        if step % corpus.steps(every_epochs) == 0:
            soft = sharpen(predict_probabilities(nlp, corpus.docs))
            corpus.targets |= {"soft": soft, "sure": soft.max(1) > cut}

    return refine


def build_soft_labels() -> Loss:
    """The mean of KL(soft label || student) over the words that the teacher is sure of."""

    def loss(head: Head, scores: Scores, targets: Targets) -> Tensor:
        return mean_where(divergence(targets["soft"], scores.values), targets["sure"])

    return loss
