import math

import numpy
import pytest
import torch
from pipeline.building import allow, make_head, part
from torch.testing import assert_close


def test_scores_follow_the_biaffine_formula():
    head, lengths = make_head("span", max_words=10), [2, 0, 11]
    words = torch.randn(13, 6)
    scores = head(words, lengths)
    for offset, length in [(0, 2), (2, 11)]:
        states = head.lstm(words[offset : offset + length])[0]
        s, e = head.starts(states), head.ends(states)
        for i in range(length):
            for j in range(i, min(length, i + 10)):
                linear = head.output(torch.cat([s[i], e[j], head.widths[min(j - i, 7)]]))
                logits = torch.stack([s[i] @ u @ e[j] for u in head.bilinear]) + linear
                assert_close(scores[offset + i, j - i], logits.log_softmax(0), atol=1e-5, rtol=0)


def targets(rows, lengths=None, **settings):
    """{(first, last, class): mass}, read off the loss: it is linear in the log-probabilities."""
    head = make_head("span", **{"max_words": 5, "epsilon": 0.2, **settings})
    scores = torch.zeros(len(rows), head.max_words, 3, requires_grad=True)
    head.loss(scores, lengths or [len(rows)], allow(rows)).backward()
    mass = -scores.grad * sum(row is not None for row in rows)
    return {(i, i + w, c): mass[i, w, c].item() for i, w, c in mass.nonzero().tolist()}


def typed(masses):
    return pytest.approx({span: mass for span, mass in masses.items() if span[2]}, abs=1e-6)


def test_smoothing_in_mid_sentence():
    masses = targets([0, 3, 4, 0])
    neighbours = dict.fromkeys([(0, 2, 2), (2, 2, 2), (1, 1, 2), (1, 3, 2)], 0.05)
    assert typed(masses) == {(1, 2, 2): 0.8, **neighbours}
    for i in range(4):
        for j in range(i, 4):
            assert sum(masses.get((i, j, c), 0) for c in range(3)) == pytest.approx(1, abs=1e-6)
    assert sum(masses.values()) == pytest.approx(10, abs=1e-5)


def test_impossible_spans_give_their_share_back():
    assert typed(targets([1, 0])) == {(0, 0, 1): 0.95, (0, 1, 1): 0.05}
    assert typed(targets([1])) == {(0, 0, 1): 1.0}
    assert typed(targets([None, 1, None])) == {(1, 1, 1): 1.0}


def test_smoothing_at_distance_two():
    near = dict.fromkeys([(0, 1, 1), (1, 2, 1)], 0.2 / 8)
    far = dict.fromkeys([(0, 0, 1), (0, 2, 1), (2, 2, 1), (1, 3, 1)], 0.2 / 16)
    assert typed(targets([0, 1, 0, 0], distance=2)) == {(1, 1, 1): 0.9, **near, **far}


def test_no_mass_reaches_a_neighbouring_document():
    masses = targets([0, 1, 0], [1, 1, 1], distance=2)
    assert masses == pytest.approx({(0, 0, 0): 1, (1, 1, 1): 1, (2, 2, 0): 1}, abs=1e-6)


def test_touching_entities_share_a_neighbour():
    expected = {(0, 0, 1): 0.95, (1, 1, 2): 0.95, (0, 1, 1): 0.05, (0, 1, 2): 0.05}
    assert typed(targets([1, 3])) == expected


def test_no_smoothing_and_entities_that_are_too_long():
    assert typed(targets([1, 2, 0], epsilon=0.0)) == {(0, 1, 1): 1.0}
    assert typed(targets([1, 2, 2], max_words=2)) == {}


def test_an_uncovered_type_is_not_pushed_down():
    scores = torch.tensor([[[0.5, 0.2, 0.3]]]).log()
    loss = make_head("span", max_words=1).loss(scores, [1], allow([{0, 3, 4}]))
    assert loss.item() == pytest.approx(-math.log(0.8), abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_decoding_takes_the_surest_spans_that_fit(seed):
    head, owners = make_head("span", seed=seed, max_words=4), [0] * 6 + [1] + [2] * 5
    p = torch.randn(12, 4, 3).softmax(-1)
    taken = numpy.random.default_rng(seed).random(12) < 0.15
    candidates = [
        (p[i, j - i].max().item(), i, j + 1, p[i, j - i].argmax().item() - 1)
        for i in range(12)
        for j in range(i, min(12, i + 4))
        if owners[i] == owners[j]
    ]
    used, expected = set(numpy.flatnonzero(taken).tolist()), {}
    for confidence, start, end, kind in sorted(candidates, reverse=True):
        if kind >= 0 and used.isdisjoint(range(start, end)):
            used.update(range(start, end))
            expected[start, end, kind] = confidence
    found = head.decode(p.log(), [6, 1, 0, 5], taken)
    assert [entity[:3] for entity in found] == sorted(expected)
    assert {e[:3]: e.confidence for e in found} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("setting", [{"epsilon": 1.0}, {"distance": 0}, {"max_words": 0}])
def test_bad_settings(setting):
    with pytest.raises(ValueError, match="The span head needs"):
        part("layers", "span_head", **setting)
