"""Giving a trained pipeline its calibration."""

from collections.abc import Sequence

from spacy.language import Language
from spacy.tokens import Doc

from spacy_lottery.evaluation.calibration import Outcomes, fit_calibration
from spacy_lottery.evaluation.predicting import Predictions
from spacy_lottery.evaluation.scores import Judged
from spacy_lottery.pipeline.confidence import Calibration
from spacy_lottery.pipeline.heads.tagging import SoftmaxHead
from spacy_lottery.training.corpus import get_ner

# Of models tuned on about 100 clean sentences, fitted on the Wikigold and COVIDNews dev sets.
DEFAULT = Calibration(slope=0.58, bias=-0.97)
_NEUTRAL = Calibration(slope=1.0, bias=0.0)


def calibrate(nlp: Language, dev: Sequence[Doc] = (), *, tuned: bool = True) -> Calibration:
    """Set the default calibration, or one fitted on `dev`, which training must not have seen.

    tuned: the model learnt from clean data. The default does not hold for weak data alone, nor
        for the span head, whose smoothing already lowers its probabilities.
    """
    ner = get_ner(nlp)
    prior = DEFAULT if tuned and isinstance(ner.head, SoftmaxHead) else _NEUTRAL
    ner.calibration = fitted = fit_calibration(raw_outcomes(nlp, dev), prior)
    return fitted


def raw_outcomes(nlp: Language, gold: Sequence[Doc]) -> Outcomes:
    """The head's own probabilities for all the entities that it finds."""
    ner = get_ner(nlp)
    settings = ner.calibration, ner.threshold
    ner.calibration, ner.threshold = None, 0.0
    try:
        return Outcomes.of(judge_pipeline(nlp, gold))
    finally:
        ner.calibration, ner.threshold = settings


def judge_pipeline(nlp: Language, gold: Sequence[Doc]) -> list[Judged]:
    predictions = Predictions()
    predictions.use("model", nlp)
    return predictions.judge("model", gold)
