"""A labelling's errors: their kinds, and the confusion between types."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from spacy_lottery.evaluation.scores import Judged, Mention

KINDS = ("missed", "spurious", "boundary", "type")
# In the order in which a gold entity and an overlapping prediction are taken to be one error.
_PAIRINGS: tuple[Callable[[Mention, Mention], bool], ...] = (
    lambda gold, predicted: gold[:2] == predicted[:2],
    lambda gold, predicted: gold.label == predicted.label,
    lambda gold, predicted: True,
)


class Mistake(NamedTuple):
    judged: Judged
    gold: Mention | None
    predicted: Mention | None

    @property
    def kind(self) -> str:
        if self.gold and self.predicted:
            return "boundary" if self.gold.label == self.predicted.label else "type"
        return "missed" if self.gold else "spurious"

    @property
    def sides(self) -> list[Mention]:
        return [mention for mention in (self.gold, self.predicted) if mention]


def find_mistakes(judged: Judged) -> Iterator[Mistake]:
    """Each gold entity that is not found, and each wrong prediction, is in exactly one error."""
    right = {mention[:3] for mention in judged.correct}
    golds, guesses = ([m for m in side if m[:3] not in right] for side in judged[1:])
    for fits in _PAIRINGS:
        for gold in list(golds):
            if guess := next((g for g in guesses if g.overlaps(gold) and fits(gold, g)), None):
                golds.remove(gold)
                guesses.remove(guess)
                yield Mistake(judged, gold, guess)
    yield from (Mistake(judged, gold, None) for gold in golds)
    yield from (Mistake(judged, None, guess) for guess in guesses)


def confusion(texts: Sequence[Judged], mistakes: Sequence[Mistake]) -> list[dict[str, Any]]:
    """The cells that are not empty. None is no entity, and `exact` tells right from misplaced."""
    cells = Counter[tuple[str | None, str | None, bool]]()
    cells.update((m.label, m.label, True) for judged in texts for m in judged.correct)
    for _, gold, guess in mistakes:
        cells[gold.label if gold else None, guess.label if guess else None, False] += 1
    return [
        {"gold": gold, "predicted": predicted, "exact": exact, "count": count}
        for (gold, predicted, exact), count in cells.most_common()
    ]
