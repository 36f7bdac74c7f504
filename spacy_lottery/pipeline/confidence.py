"""Turning a head's probability for an entity into the chance that the entity is right."""

from typing import NamedTuple

import numpy
from numpy.typing import ArrayLike, NDArray

_EDGE = 1e-6  # closer to 0 or 1 than this, a probability is rounding


class Calibration(NamedTuple):
    """Platt scaling: logit(confidence) = slope * logit(probability) + bias. (1, 0) is neutral."""

    slope: float
    bias: float

    def __call__(self, probabilities: ArrayLike) -> NDArray[numpy.float64]:
        return numpy.exp(-numpy.logaddexp(0, -self.slope * logit(probabilities) - self.bias))


def logit(probabilities: ArrayLike) -> NDArray[numpy.float64]:
    inside = numpy.asarray(probabilities, dtype=numpy.float64).clip(_EDGE, 1 - _EDGE)
    return numpy.log(inside / (1 - inside))
