"""The share p of safe parameters (Eq. 3), from how far the weak types are from the clean."""

import math
from collections import Counter
from collections.abc import Iterable

from spacy.tokens import Doc

TAU = 0.2


def count_labelled_words(docs: Iterable[Doc]) -> Counter[str]:
    """Words by entity type. O is left out: it would swamp any difference."""
    counts: Counter[str] = Counter()
    for doc in docs:
        for entity in doc.ents:
            counts[entity.label_] += len(entity)
    return counts


def safe_ratio(clean: Counter[str], weak: Counter[str], tau: float = TAU) -> float:
    """max(tau, 1 - KL(clean || weak)).

    A clean type that the weak data lacks counts as half a word there, which keeps KL finite.
    """
    smoothed = {label: weak[label] or 0.5 for label in clean | weak}
    clean_total, weak_total = clean.total(), sum(smoothed.values())
    divergence = sum(
        count / clean_total * math.log(count / clean_total * weak_total / smoothed[label])
        for label, count in (+clean).items()
    )
    return min(1.0, max(tau, 1 - divergence))
