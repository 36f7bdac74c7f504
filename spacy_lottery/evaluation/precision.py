"""Each weak source's precision on clean data, as its weight in the vote."""

from collections.abc import Iterable
from typing import NamedTuple

from spacy.tokens import Doc

from spacy_lottery.evaluation.scores import Tally


class Precision(NamedTuple):
    correct: int
    judged: int

    @property
    def weight(self) -> float:
        """Laplace's estimate: one right out of one is not certainty, and no evidence is 0.5."""
        return (self.correct + 1) / (self.judged + 2)


def measure_precision(pairs: Iterable[tuple[Doc, Doc]]) -> dict[str, Precision]:
    """Judge the span groups of (labelled, gold) pairs, on the types that the gold data has."""
    tallies: dict[str, Tally] = {}
    for doc, gold in pairs:
        for name, group in doc.spans.items():
            tallies.setdefault(name, Tally()).add(group, gold)
    return {
        name: Precision(tally.correct.total(), sum(tally.predicted[label] for label in tally.gold))
        for name, tally in tallies.items()
    }
