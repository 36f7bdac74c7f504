"""The factory of `lottery_ner`. spaCy imports this for every pipeline, so it stays light."""

from typing import Any

from spacy.language import Language
from thinc.api import Model

DEFAULT_MODEL = {
    "@architectures": "spacy_lottery.NER.v1",
    "tok2vec": {"@architectures": "spacy_lottery.Listener.v1"},
    "head": {"@layers": "spacy_lottery.softmax_head.v1"},
}
# In characters. spaCy saves no limit with a pipeline, and its own would refuse a long book.
_SPACY_MAX_LENGTH, _MAX_LENGTH = 1_000_000, 4_000_000


@Language.factory(
    "lottery_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={"model": DEFAULT_MODEL, "threshold": 0.0, "keep_tensors": False},
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_lottery_ner(
    nlp: Language, name: str, model: Model, threshold: float, keep_tensors: bool
) -> Any:
    from spacy_lottery.pipeline.component import LotteryNER

    if nlp.max_length == _SPACY_MAX_LENGTH:
        nlp.max_length = _MAX_LENGTH
    return LotteryNER(nlp.vocab, model, name, threshold=threshold, keep_tensors=keep_tensors)
