"""The report's second part: where is the model wrong?"""

import random
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from itertools import islice, zip_longest
from typing import Any

from spacy_lottery.evaluation.breakdowns import scores_by_familiarity, threshold_curve
from spacy_lottery.evaluation.excerpts import excerpt, wording
from spacy_lottery.evaluation.mistakes import KINDS, Mistake, confusion, find_mistakes
from spacy_lottery.evaluation.scores import Judged

MAX_EXAMPLES = 300


def analyse_errors(texts: Sequence[Judged], seen: Mapping[str, Container[str]]) -> dict[str, Any]:
    """seen: the spellings of the entities in each training corpus, as far as they are known."""
    mistakes = [mistake for judged in texts for mistake in find_mistakes(judged)]
    kinds = Counter(mistake.kind for mistake in mistakes)
    return {
        "kinds": {kind: kinds[kind] for kind in KINDS},
        "confusion": confusion(texts, mistakes),
        "familiarity": scores_by_familiarity(texts, seen) if seen else None,
        "thresholds": threshold_curve(texts),
        "examples": list(map(_example, _spread(mistakes))),
    }


def _spread(mistakes: list[Mistake]) -> list[Mistake]:
    """A sample that takes each kind and type in turn, so that no filter comes up empty."""
    groups = defaultdict(list)
    for mistake in random.Random(0).sample(mistakes, len(mistakes)):
        groups[mistake.kind, mistake.sides[0].label].append(mistake)
    turns = zip_longest(*sorted(groups.values(), key=len, reverse=True))
    return list(islice((mistake for turn in turns for mistake in turn if mistake), MAX_EXAMPLES))


def _example(mistake: Mistake) -> dict[str, Any]:
    judged = mistake.judged
    gold, predicted = (
        side and {"text": wording(judged, side), "label": side.label}
        for side in (mistake.gold, mistake.predicted)
    )
    return {
        "kind": mistake.kind,
        "gold": gold,
        "predicted": predicted,
        "confidence": mistake.predicted.confidence if mistake.predicted else None,
        "example": excerpt(judged, mistake.sides),
    }
