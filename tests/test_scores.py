import random

import pytest
from seqeval.metrics import classification_report
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_lottery.evaluation.scores import score_docs


def random_tags(generator, length):
    tags = []
    while len(tags) < length:
        label = generator.choice(["O", "O", "A", "B", "C"])
        tags += ["O"] if label == "O" else [f"B-{label}"] + [f"I-{label}"] * generator.randrange(2)
    return tags[:length]


def doc(tags):
    return Doc(Vocab(), words=["w"] * len(tags), ents=tags)


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_seqeval(seed):
    generator = random.Random(seed)
    lengths = [generator.randint(1, 6) for _ in range(40)]
    gold, predicted = ([random_tags(generator, n) for n in lengths] for _ in range(2))
    ours = score_docs(zip(map(doc, predicted), map(doc, gold), strict=True))
    theirs = classification_report(gold, predicted, output_dict=True, zero_division=0)
    for key, name in {"p": "precision", "r": "recall", "f": "f1-score"}.items():
        assert ours[f"ents_{key}"] == pytest.approx(theirs["micro avg"][name])
        assert ours[f"ents_weighted_{key}"] == pytest.approx(theirs["weighted avg"][name])
        for label in "ABC":
            assert ours["ents_per_type"][label][key] == pytest.approx(theirs[label][name])


def test_unknown_tokens_excuse_a_prediction_but_an_unaligned_span_is_missed():
    gold = doc(["B-A", None, "O", None])
    gold.user_data["unaligned"] = [(6, 7, "B")]
    scores = score_docs([(doc(["B-A", "B-A", "B-A", "B-A"]), gold)])
    assert (scores["ents_p"], scores["ents_r"]) == pytest.approx((1 / 3, 1 / 2))
