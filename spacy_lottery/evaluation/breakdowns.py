"""Scores by whether training had an entity, and by confidence."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy

from spacy_lottery.evaluation.scores import Judged, prf

THRESHOLDS = (*(i / 20 for i in range(20)), 0.97, 0.99)


def spelling(text: str) -> str:
    """What two mentions of one name share, however they are spaced or capitalised."""
    return "".join(text.casefold().split())


def scores_by_familiarity(
    texts: Sequence[Judged], seen: Mapping[str, Container[str]]
) -> dict[str, dict[str, float]]:
    """Scores under the first of the `seen` sets that has an entity's spelling, or "unseen"."""
    correct, predicted, gold = Counter[str](), Counter[str](), Counter[str]()
    for x in texts:
        for counts, found in ((correct, x.correct), (predicted, x.predicted), (gold, x.gold)):
            for mention in found:
                key = spelling(x.text[mention.start : mention.end])
                counts[next((name for name in seen if key in seen[name]), "unseen")] += 1
    return {
        name: prf(correct[name], predicted[name], gold[name]) | {"support": gold[name]}
        for name in (*seen, "unseen")
    }


def threshold_curve(texts: Sequence[Judged]) -> list[dict[str, float]]:
    """The scores of the entities at or over each confidence, while any is left.

    An entity with no confidence, such as a ruler's, is always kept. If all are so, it is empty.
    """
    predicted = [m.confidence for judged in texts for m in judged.predicted]
    if all(confidence is None for confidence in predicted):
        return []
    correct = [m.confidence for judged in texts for m in judged.correct]
    ours, right = (numpy.nan_to_num(numpy.array(x, float), nan=1.0) for x in (predicted, correct))
    gold = sum(len(judged.gold) for judged in texts)
    curve: list[dict[str, Any]] = []
    for threshold in THRESHOLDS:
        if kept := int((ours >= threshold).sum()):
            scores = prf(int((right >= threshold).sum()), kept, gold)
            curve.append({"threshold": threshold, "entities": kept, **scores})
    return curve
