"""The calibration that a pipeline gets when there is no dev data to fit one on."""

from spacy.language import Language

from spacy_lottery.pipeline.confidence import Calibration
from spacy_lottery.pipeline.heads.tagging import SoftmaxHead
from spacy_lottery.training.corpus import get_ner

# Of the default recipe, fitted on the dev sets of Wikigold, CoNLL03, COVIDNews and BC5CDR together.
DEFAULT = Calibration(slope=0.64, bias=-0.62)
_NEUTRAL = Calibration(slope=1.0, bias=0.0)


def default_calibration(nlp: Language, tuned: bool = True) -> Calibration:
    """tuned: the model learnt from clean data.

    The default does not hold for weak data alone, nor for the span head, whose smoothing already
    lowers its probabilities.
    """
    return DEFAULT if tuned and isinstance(get_ner(nlp).head, SoftmaxHead) else _NEUTRAL
