"""Whether confidences mean what they say, and the Platt scaling that makes them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from spacy_lottery.evaluation.scores import Judged
from spacy_lottery.pipeline.confidence import Calibration, logit

_BINS = 10
_PRIOR_SPREAD = (0.15, 0.4)  # standard deviations of slope and bias around the prior's
_MIN_SLOPE = 0.05  # a higher probability stays a higher confidence, whatever a dev set says


class Outcomes(NamedTuple):
    """For each predicted entity, its confidence and whether its span and type are right."""

    confidences: NDArray[numpy.float64]
    right: NDArray[numpy.bool_]

    @classmethod
    def of(cls, texts: Iterable[Judged]) -> Outcomes:
        """An entity with no confidence, such as a ruler's, is left out."""
        confidences, right = [], []
        for judged in texts:
            correct = set(judged.correct)
            for mention in judged.predicted:
                if mention.confidence is not None:
                    confidences.append(mention.confidence)
                    right.append(mention in correct)
        return cls(numpy.array(confidences, dtype=float), numpy.array(right, dtype=bool))

    def scaled(self, calibration: Calibration) -> Outcomes:
        return self._replace(confidences=calibration(self.confidences))


def calibration_error(outcomes: Outcomes) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy in ten bins.

    The bins are equally wide, and each weighs as much as it has entities.
    """
    bins = (outcomes.confidences * _BINS).astype(int).clip(max=_BINS - 1)
    gaps = numpy.bincount(bins, outcomes.confidences - outcomes.right)
    return float(numpy.abs(gaps).sum() / max(len(bins), 1))


def fit_calibration(raw: Outcomes, prior: Calibration) -> Calibration:
    """The most probable scaling under a normal prior: a few entities move it only a little."""
    inputs = numpy.stack([logit(raw.confidences), numpy.ones(len(raw.right))], axis=1)
    precision = numpy.diag(numpy.array(_PRIOR_SPREAD) ** -2.0)
    # An upper bound on the curvature, with which no Newton step overshoots.
    step = numpy.linalg.inv(inputs.T @ inputs / 4 + precision)
    weights = numpy.array(prior, dtype=float)
    for _ in range(300):
        errors = raw.right - Calibration(*weights)(raw.confidences)
        weights += step @ (inputs.T @ errors - precision @ (weights - prior))
    slope, bias = weights.round(4).tolist()
    return Calibration(max(slope, _MIN_SLOPE), bias)
