"""The report's fourth part: what next?"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from spacy.tokens import Doc

from spacy_lottery.evaluation.breakdowns import spelling
from spacy_lottery.evaluation.predicting import Predictions
from spacy_lottery.evaluation.sampling import sample_words
from spacy_lottery.evaluation.suspects import suspect_labels
from spacy_lottery.evaluation.term_advice import contradicted_terms, missing_terms
from spacy_lottery.evaluation.weak_labels import ORIGINS
from spacy_lottery.report.overview import Overview

_WEAK_WORDS, _CLEAN_WORDS = 20_000, 8_000
_TOP = 30


def advise(
    predictions: Predictions,
    model: str,
    unexposed: str | None,
    clean: Sequence[Doc],
    overview: Overview,
    split: Callable[[Doc], list[Doc]],
) -> dict[str, Any]:
    """unexposed: a model that never saw the clean data. overview: of the weak corpus."""
    weak, known, origins = overview.sample, overview.spellings, defaultdict(set)
    for doc in sample_words(weak, _WEAK_WORDS):
        for entity, names in zip(doc.ents, doc.user_data.get(ORIGINS, ()), strict=False):
            origins[spelling(entity.text), entity.label_].update(names)
    # Twice, as one document may be longer than the whole sample.
    some_weak, some_clean = (
        sample_words([part for doc in sample_words(docs, words) for part in split(doc)], words)
        for docs, words in ((weak, _WEAK_WORDS), (clean, _CLEAN_WORDS))
    )
    judged = predictions.judge(model, some_weak)
    suspects = suspect_labels(
        some_clean,
        predictions.find(model, some_clean),
        predictions.find(unexposed, some_clean) if unexposed else None,
        some_weak,
        predictions.find(model, some_weak),
        _TOP,
    )
    return {
        "words": {
            "weak": {"read": sum(map(len, some_weak)), "of": overview.words},
            "clean": {"read": sum(map(len, some_clean)), "of": sum(map(len, clean))},
        },
        "contradicted_terms": contradicted_terms(judged, origins, _TOP) if weak else None,
        "missing_terms": missing_terms(judged, known, _TOP) if weak else None,
        "suspect_labels": suspects if clean else None,
    }
