"""RoSTER's three losses. In the two-part head, e is the chance of an entity and t its type."""

from typing import cast

import torch
from torch import Tensor

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.component import Loss, Targets
from spacy_lottery.pipeline.heads.base import Head, mean_where
from spacy_lottery.pipeline.heads.tagging import TwoPartHead
from spacy_lottery.pipeline.model import Scores
from spacy_lottery.training.methods.sharpening import divergence


def build_gce(q: float = 0.7) -> Loss:
    """Generalised cross entropy, (1 - p^q) / q, on e and on t. A `q` of 0 is cross entropy.

    Each term is a mean over the known words that "keep_entity" and "keep_type" leave it.
    """
    if not 0 <= q <= 1:
        raise LotteryError(f"q must be in [0, 1], got {q}")

    def gce(log_p: Tensor) -> Tensor:
        return -torch.expm1(q * log_p) / q if q else -log_p

    def loss(head: Head, scores: Scores, targets: Targets) -> Tensor:
        allowed = targets["allowed"]
        known, in_entity = ~allowed.all(-1), ~allowed[:, 0]
        log_label = cast(TwoPartHead, head).log_likelihoods(scores.values, allowed)
        log_e = scores.values[:, 1:].logsumexp(-1)
        binary = gce(torch.where(in_entity, log_e, log_label))
        typed = gce(torch.where(in_entity, log_label - log_e, 0.0))
        return mean_where(binary, known & targets.get("keep_entity", True)) + mean_where(
            typed, in_entity & targets.get("keep_type", True)
        )

    return loss


def build_distil() -> Loss:
    """BCE of e against the ensemble's, and KL(the ensemble's types || t), over all words."""

    def loss(head: Head, scores: Scores, targets: Targets) -> Tensor:
        log_t = scores.values[:, 1:].log_softmax(-1)
        return (_bce(scores.values, targets["entity"]) + divergence(targets["types"], log_t)).mean()

    return loss


def build_self_training() -> Loss:
    """KL to the sharpened types on each sentence and on its augmented view, and BCE on the first.

    The augmented view counts only where it agrees with the original on the most likely type.
    """

    def loss(head: Head, scores: Scores, targets: Targets) -> Tensor:
        order = targets["place"].argsort(stable=True)
        plain, augmented = (order[targets["view"][order] == view] for view in (0, 1))
        log_t = scores.values[:, 1:].log_softmax(-1)
        kl, sure = divergence(targets["types"], log_t), targets["sure"][plain]
        agree = log_t[plain].argmax(-1) == log_t[augmented].argmax(-1)
        binary = _bce(scores.values, targets["entity"])[plain].mean()
        return mean_where(kl[plain], sure) + mean_where(kl[augmented], sure & agree) + binary

    return loss


def _bce(log_p: Tensor, entity: Tensor) -> Tensor:
    return -(entity * log_p[:, 1:].logsumexp(-1) + (1 - entity) * log_p[:, 0])
