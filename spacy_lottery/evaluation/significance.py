"""How far a difference in F1 can be put down to the choice of gold sentences."""

from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from spacy_lottery.evaluation.scores import Judged

ALPHA = 0.05
_DRAWS = 4000
Counts = NDArray[numpy.int64]  # (..., 2): twice the correct entities; predicted plus gold


def interval(texts: Sequence[Judged]) -> list[float]:
    """The 95% percentile bootstrap interval of micro F1, over texts."""
    return _central(_f1(_resample(_counts(texts))))


def paired_test(ours: Sequence[Judged], theirs: Sequence[Judged]) -> dict[str, Any]:
    """Our F1 less theirs on the same texts, its bootstrap interval, and a two-sided p-value.

    The p-value is from swapping the two systems' outputs at random, text by text. Unlike a
    bootstrap's, it holds for a handful of texts too.
    """
    a, b = _counts(ours), _counts(theirs)
    difference = float(_f1(a.sum(0)) - _f1(b.sum(0)))
    totals = _resample(numpy.hstack([a, b]))
    gaps, sizes = numpy.unique(b - a, axis=0, return_counts=True)
    swapped = numpy.random.default_rng(0).binomial(sizes, 0.5, (_DRAWS, len(sizes))) @ gaps
    by_chance = _f1(a.sum(0) + swapped) - _f1(b.sum(0) - swapped)
    p_value = (1 + int((abs(by_chance) >= abs(difference) - 1e-12).sum())) / (1 + _DRAWS)
    return {
        "difference": difference,
        "interval": _central(_f1(totals[:, :2]) - _f1(totals[:, 2:])),
        "p_value": p_value,
        "significant": p_value < ALPHA,
    }


def _counts(texts: Sequence[Judged]) -> Counts:
    return numpy.array([(2 * len(x.correct), len(x.predicted) + len(x.gold)) for x in texts])


def _resample(counts: Counts) -> Counts:
    """Column totals of bootstrap samples. Equal rows are drawn as one, which bounds the work."""
    rows, sizes = numpy.unique(counts, axis=0, return_counts=True)
    return numpy.random.default_rng(0).multinomial(len(counts), sizes / len(counts), _DRAWS) @ rows


def _f1(totals: Counts) -> NDArray[numpy.float64]:
    return totals[..., 0] / numpy.maximum(totals[..., 1], 1)


def _central(values: NDArray[numpy.float64]) -> list[float]:
    return numpy.quantile(values, [ALPHA / 2, 1 - ALPHA / 2]).tolist()
