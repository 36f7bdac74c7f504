import random
from collections import Counter
from itertools import product

import numpy
import pytest
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_lottery.evaluation.breakdowns import scores_by_familiarity, threshold_curve
from spacy_lottery.evaluation.excerpts import excerpt
from spacy_lottery.evaluation.mistakes import find_mistakes
from spacy_lottery.evaluation.scores import Judged, Mention, judge, mentions, score_judged
from spacy_lottery.evaluation.significance import interval, paired_test
from spacy_lottery.evaluation.suspects import suspect_labels
from spacy_lottery.evaluation.term_advice import contradicted_terms, missing_terms
from spacy_lottery.report.comparison import compare, verdict


def doc(text):
    """From "word/TAG" items, where a bare word is O."""
    items = [item.partition("/") for item in text.split()]
    return Doc(Vocab(), [word for word, _, _ in items], ents=[tag or "O" for _, _, tag in items])


def found(text, confidence=0.9):
    return [m._replace(confidence=confidence) for m in mentions(doc(text).ents)]


def pair(gold, predicted, confidence=0.9):
    return judge(found(predicted, confidence), doc(gold))


def system(seed, size, recall):
    generator = random.Random(seed)
    golds = [[Mention(i, i + 1, "A") for i in range(n % 4)] for n in range(size)]
    return [Judged("abcd", g, [m for m in g if generator.random() < recall]) for g in golds]


def f1(texts):
    return score_judged(texts)["ents_f"]


def test_intervals_agree_with_a_plain_bootstrap():
    a, b, generator = system(0, 60, 0.8), system(1, 60, 0.6), random.Random(0)
    draws = [generator.choices(range(60), k=60) for _ in range(500)]
    ours, theirs = (numpy.array([f1([x[i] for i in draw]) for draw in draws]) for x in (a, b))
    ends = [0.025, 0.975]
    assert interval(a) == pytest.approx(numpy.quantile(ours, ends), abs=0.012)
    gap = numpy.quantile(ours - theirs, ends)
    assert paired_test(a, b)["interval"] == pytest.approx(gap, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_p_value_agrees_with_every_swap_enumerated(seed):
    a, b = system(seed, 8, 0.9), system(seed + 9, 8, 0.4)
    gaps = []
    for swaps in product([1, -1], repeat=8):
        left, right = zip(*(x[::way] for *x, way in zip(a, b, swaps, strict=True)), strict=True)
        gaps.append(abs(f1(left) - f1(right)))
    exact = numpy.mean(numpy.array(gaps) >= gaps[0] - 1e-9)
    assert paired_test(a, b)["p_value"] == pytest.approx(exact, abs=0.025)


@pytest.mark.parametrize(
    ("size", "final", "clean", "outcome"),
    [(80, 0.9, 0.5, "helped"), (80, 0.5, 0.9, "hurt"), (80, 1, 1, "unclear"), (4, 1, 0, "unclear")],
)
def test_verdicts(size, final, clean, outcome):
    systems = {"final": system(0, size, final), "clean_only": system(1, size, clean)}
    assert verdict(compare(systems))["outcome"] == outcome


def test_kinds_of_error():
    judged = pair(
        "a/B-X b/B-X . c/B-X d/I-X . e/B-X . f . g/B-X h/I-X . i/B-X j/I-X",
        "a/B-X b/B-Y . c/B-X d . e . f/B-Y . g/B-Y h . i/B-Y j/B-X",
    )
    errors = [(judged.text[m.sides[0].start], m.kind) for m in find_mistakes(judged)]
    assert sorted(errors) == [
        ("b", "type"),
        ("c", "boundary"),
        ("e", "missed"),
        ("f", "spurious"),
        ("g", "type"),
        ("i", "boundary"),
        ("i", "spurious"),
    ]


def test_each_wrong_entity_is_in_one_error_and_its_excerpt():
    generator = random.Random(0)

    def tags():
        spans = generator.choices(["word", "x/B-A", "x/B-B", "x/B-A x/I-A"], [5, 1, 1, 1], k=90)
        return " ".join(" ".join(spans).replace("x/", "word/").split()[:90])

    for judged in (pair(tags(), tags()) for _ in range(10)):
        mistakes, right = list(find_mistakes(judged)), len(judged.correct)
        assert sum(bool(m.gold) for m in mistakes) == len(judged.gold) - right
        assert sum(bool(m.predicted) for m in mistakes) == len(judged.predicted) - right
        for mistake in mistakes:
            shown = excerpt(judged, mistake.sides)
            marks = [m for side in ("gold", "predicted") for m in shown[side] if m["focus"]]
            assert [shown["text"][m["start"] : m["end"]] for m in marks] == [
                judged.text[m.start : m.end] for m in mistake.sides
            ]


def test_seen_unseen_and_thresholds():
    texts = [pair("Flu/B-D Ada/B-P", "Flu/B-D Ada", 0.9), pair("pox/B-D up", "pox/B-D up/B-D", 0.3)]
    groups = scores_by_familiarity(texts, {"clean": {"flu"}, "weak": {"flu", "pox", "up"}})
    assert {name: (row["p"], row["r"]) for name, row in groups.items()} == {
        "clean": (1, 1),
        "weak": (0.5, 1),
        "unseen": (0, 0),
    }
    curve = {row["threshold"]: (row["p"], row["r"]) for row in threshold_curve(texts)}
    assert (curve[0.3], curve[0.35], max(curve)) == ((2 / 3, 2 / 3), (1, 1 / 3), 0.9)
    assert threshold_curve([pair("a/B-X", "a/B-X", None)]) == []


def test_advice_on_terms():
    weak = [
        *[pair("South Sudan/B-L", "South/B-L Sudan/I-L")] * 3,
        *[pair("in May/B-P , Lima", "in May , Lima/B-L")] * 2,
        *[pair("Peru/B-L Oslo", "Peru/B-L Oslo/B-L", 0.5)] * 2,
        pair("Peru/B-L Rome", "Peru Rome/B-L"),
    ]
    rows = contradicted_terms(weak, {("may", "P"): {"P.txt"}}, 9)
    assert [(row["text"], row["kind"], row["hits"], row["sources"]) for row in rows] == [
        ("May", "none", 2, ["P.txt"]),
        ("Sudan", "longer", 3, []),
    ]
    rows = missing_terms(weak, {"sudan", "may", "peru"}, 9)
    assert [(row["text"], row["count"]) for row in rows] == [("South Sudan", 3), ("Lima", 2)]


def test_wrong_clean_labels_are_found_though_the_model_has_memorised_them():
    clean = ["Oslo/B-L a", "Oslo/B-L b", "Oslo c", "Lima/B-P d", "Kiev e", "cold f", "who WHO/B-G"]
    unexposed = ["Oslo", "Oslo", "Oslo", "Lima", "Kiev/B-L", "cold/B-D", "who"]
    other = ["Lima/B-L cold who WHO/B-G"] * 2
    rows = suspect_labels(
        list(map(doc, clean)),
        list(map(found, clean)),
        list(map(found, unexposed)),
        list(map(doc, other)),
        list(map(found, other)),
        9,
    )
    assert Counter((r["text"], r["proposed"], r["reasons"][0]["reason"]) for r in rows) == Counter(
        [("Oslo", "L", "inconsistent"), ("Lima", "L", "elsewhere"), ("Kiev", "L", "unexposed")]
    )
