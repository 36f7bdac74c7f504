import math

import numpy
import pytest
import spacy
from pipeline.building import HEADS, assert_same, examples, make_nlp, scramble, tagged
from spacy.tokens import DocBin
from tiny import EXAMPLE

from spacy_lottery.evaluation.calibration import Outcomes, calibration_error, fit_calibration
from spacy_lottery.evaluation.scores import Mention, judge
from spacy_lottery.pipeline.confidence import Calibration
from spacy_lottery.training.calibrating import DEFAULT, default_calibration

TEXT = " ".join((EXAMPLE / "raw.txt").read_text(encoding="utf8").splitlines()[:4])
NEUTRAL = Calibration(1.0, 0.0)


def confidences(doc):
    return {(ent.start, ent.end): ent._.confidence for ent in doc.ents}


def draw(truth, n, seed=0):
    """Entities that are right as often as `truth` says."""
    random = numpy.random.default_rng(seed)
    logits = random.normal(3, 3, n)
    chances = 1 / (1 + numpy.exp(-truth.slope * logits - truth.bias))
    return Outcomes(1 / (1 + numpy.exp(-logits)), random.random(n) < chances)


@pytest.mark.parametrize("head", HEADS)
def test_every_head_is_scaled_and_then_thresholded(encoder, head):
    nlp = scramble(make_nlp(encoder, head), 0.1 if head == "span" else 0.5)
    ner, raw = nlp.get_pipe("lottery_ner"), confidences(nlp(TEXT))
    ner.calibration = Calibration(0.5, -1.0)
    scaled = confidences(nlp(TEXT))
    assert scaled == pytest.approx(
        {span: 1 / (1 + math.e * math.sqrt((1 - p) / p)) for span, p in raw.items()}, abs=2e-3
    )
    ner.threshold = sorted(scaled.values())[len(scaled) // 2]
    kept = confidences(nlp(TEXT))
    assert kept == {span: p for span, p in scaled.items() if p >= ner.threshold} != scaled


def test_the_calibration_is_saved_until_the_model_trains_again(encoder, tmp_path):
    nlp = scramble(make_nlp(encoder))
    nlp.get_pipe("lottery_ner").calibration = Calibration(0.5, 1.0)
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    stored = DocBin(store_user_data=True, docs=[loaded(TEXT)]).to_bytes()
    assert_same(DocBin().from_bytes(stored).get_docs(spacy.blank("xx").vocab), [nlp(TEXT)])
    strict = spacy.load(tmp_path, config={"components.lottery_ner.threshold": 0.7})
    assert min(confidences(nlp(TEXT)).values()) < 0.7 <= min(confidences(strict(TEXT)).values())
    loaded.update(examples(loaded))
    assert loaded.get_pipe("lottery_ner").calibration is None


def test_a_threshold_in_per_cent_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1, got 80"):
        spacy.blank("xx").add_pipe("lottery_ner", config={"threshold": 80})


def test_the_calibration_error():
    outcomes = Outcomes(numpy.array([0.92, 1.0, 0.51, 0.55, 0.2]), numpy.array([1, 0, 1, 1, 0]) > 0)
    assert calibration_error(outcomes) == pytest.approx((2 * 0.46 + 2 * 0.47 + 0.2) / 5)
    assert calibration_error(Outcomes.of([])) == 0


def test_a_fit_finds_the_true_scaling():
    truth = Calibration(0.5, -1.2)
    fitted = fit_calibration(draw(truth, 5000), NEUTRAL)
    assert fitted == pytest.approx(truth, abs=0.1)
    unseen = draw(truth, 5000, seed=1)
    assert calibration_error(unseen.scaled(fitted)) < 0.03 < 0.15 < calibration_error(unseen)


@pytest.mark.parametrize("right", [True, False])
def test_a_few_entities_move_the_fit_only_a_little(right):
    few = Outcomes(numpy.array([0.6, 0.9, 0.999]), numpy.full(3, right))
    assert fit_calibration(few, DEFAULT)([0.9]) == pytest.approx(DEFAULT([0.9]), abs=0.2)
    assert fit_calibration(Outcomes.of([]), DEFAULT) == DEFAULT


def test_confidence_rises_with_probability_whatever_the_dev_set():
    assert fit_calibration(draw(Calibration(-1.0, 0.0), 2000), DEFAULT).slope > 0


def test_entities_are_judged_as_the_scores_judge_them():
    gold = tagged(spacy.blank("xx").vocab, "Ana/B-PER left Peru/B-LOC for Chad/?")
    found = [(0, 3, "PER", 0.9), (4, 8, "PER", None), (9, 13, "PER", 0.8), (18, 22, "LOC", 0.7)]
    outcomes = Outcomes.of([judge([Mention(*each) for each in found], gold)])
    assert [column.tolist() for column in outcomes] == [[0.9, 0.8], [True, False]]


def test_the_default_is_for_tagging_heads_that_have_seen_clean_data(encoder):
    nlp = make_nlp(encoder)
    assert default_calibration(nlp) == DEFAULT
    assert default_calibration(nlp, tuned=False) == NEUTRAL
    assert default_calibration(make_nlp(encoder, "span")) == NEUTRAL
