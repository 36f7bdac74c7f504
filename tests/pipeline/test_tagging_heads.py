import math

import numpy
import pytest
import torch
from pipeline.building import HEADS, allow, make_head
from pipeline.enumeration import allowed_probability, entities, is_valid, path_weights
from torch.testing import assert_close

LENGTHS = [0, 4, 1, 0, 3, 0]
ROWS = [1, 2, None, 0, {0, 3, 4}, 3, {0, 1, 2}, None]


@pytest.mark.parametrize("name", HEADS[:3])
@pytest.mark.parametrize("seed", range(12))
def test_decoding_and_confidence_equal_enumeration(name, seed):
    head, bio = make_head(name, seed=seed), name != "two_part"
    scores = head(torch.randn(8, 6) / 2, LENGTHS).detach()
    taken = numpy.random.default_rng(seed).random(8) < 0.2 * (seed % 2)
    expected, confidences, offset = [], [], 0
    for rows in scores.split(LENGTHS):
        paths = {
            path: weight
            for path, weight in path_weights(head, rows).items()
            if (not bio or is_valid(path))
            and not any(tag and taken[offset + i] for i, tag in enumerate(path))
        }
        for span in entities(max(paths, key=paths.get), bio):
            expected.append((span[0] + offset, span[1] + offset, span[2]))
            mass = sum(weight for path, weight in paths.items() if span in entities(path, bio))
            confidences.append(mass / sum(paths.values()))
        offset += len(rows)
    found = head.decode(scores, LENGTHS, taken)
    assert [entity[:3] for entity in found] == expected
    assert [entity.confidence for entity in found] == pytest.approx(confidences, abs=1e-9)


def test_a_stray_inside_tag_opens_an_entity_in_each_document():
    scores = torch.tensor([[0.1, 0.2, 0.7]] * 4).log()
    found = make_head("softmax", 1).decode(scores, [2, 2], numpy.zeros(4, dtype=bool))
    assert [entity[:3] for entity in found] == [(0, 2, 0), (2, 4, 0)]


def test_confidence_survives_a_long_document():
    scores = torch.tensor([[0.0, 300.0, -300.0], [300.0, 0.0, 0.0]] * 1000)
    found = make_head("crf", 1).decode(scores, [2000], numpy.zeros(2000, dtype=bool))
    assert [entity.confidence for entity in found] == pytest.approx([1.0] * 1000, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_crf_likelihood_equals_enumeration(seed):
    head, allowed = make_head("crf", seed=seed), allow(ROWS)
    scores = head(torch.randn(8, 6), LENGTHS)
    documents = zip(scores.split(LENGTHS), allowed.split(LENGTHS), strict=True)
    logs = [math.log(allowed_probability(head, *document)) for document in documents]
    found = head.sequence_log_likelihoods(scores, LENGTHS, allowed)
    assert found.tolist() == pytest.approx(logs, abs=1e-4)
    assert head.loss(scores, LENGTHS, allowed).item() == pytest.approx(-sum(logs) / 6, abs=1e-4)


def test_softmax_likelihood():
    head, words = make_head("softmax"), torch.randn(8, 6)
    p = head.output(words).softmax(-1).tolist()
    known = [p[0][1], p[1][2], p[3][0], p[4][0] + p[4][3] + p[4][4], p[5][3], sum(p[6][:3])]
    loss = head.loss(head(words, LENGTHS), LENGTHS, allow(ROWS))
    assert loss.item() == pytest.approx(-numpy.log(known).mean(), abs=1e-5)


def test_two_part_distribution_and_likelihood():
    head, words = make_head("two_part"), torch.randn(8, 6)
    p = []
    for first, a, b in head.output(words).tolist():
        e, t = 1 / (1 + math.exp(-first)), math.exp(a) / (math.exp(a) + math.exp(b))
        p.append([1 - e, e * t, e * (1 - t)])
    scores = head(words, LENGTHS)
    assert_close(scores.exp(), torch.tensor(p), atol=1e-6, rtol=0)
    known = [p[0][1], p[1][1], p[3][0], p[4][0] + p[4][2], p[5][2], p[6][0] + p[6][1]]
    loss = head.loss(scores, LENGTHS, allow(ROWS))
    assert loss.item() == pytest.approx(-numpy.log(known).mean(), abs=1e-5)


def score_gradient(head, rows):
    torch.manual_seed(0)
    scores = head(torch.randn(3, 6), [3]).detach().requires_grad_()
    head.loss(scores, [3], allow(rows)).backward()
    return scores.grad


@pytest.mark.parametrize("name", HEADS)
def test_an_unknown_word_teaches_nothing_and_o_does(name):
    head = make_head(name)
    assert score_gradient(head, [None] * 3).abs().max() < 1e-6
    assert score_gradient(head, [1, 0, 0])[1].abs().max() > 1e-3
    if name != "crf":  # in a chain, the neighbours' labels say something about it
        assert not score_gradient(head, [1, None, 0])[1].any()


@pytest.mark.parametrize("name", HEADS)
def test_inherit_keeps_what_is_known_of_shared_labels(name):
    old, new = make_head(name, 3, seed=1), make_head(name, 4, seed=2)
    untouched = new.output.weight.detach().clone()
    new.inherit(old, {0: 2, 3: 0})
    bio = name in ("softmax", "crf")
    ours, theirs = ([0, 1, 2, 7, 8], [0, 5, 6, 1, 2]) if bio else ([0, 1, 4], [0, 3, 1])
    words = torch.randn(5, 6)
    after, before = new(words, [5])[..., ours], old(words, [5])[..., theirs]
    if name == "two_part":  # e is kept, and so are the odds between the shared types
        assert_close(after[:, 0], before[:, 0], atol=1e-5, rtol=0)
        after, before = after[:, 1:], before[:, 1:]
    assert_close(after.log_softmax(-1), before.log_softmax(-1), atol=1e-5, rtol=0)
    others = [i for i in range(len(untouched)) if i not in ours]
    assert torch.equal(new.output.weight[others], untouched[others])
    if name == "crf":
        assert torch.equal(new.moves[ours][:, ours], old.moves[theirs][:, theirs])
        assert torch.equal(new.start[ours], old.start[theirs])
        assert torch.equal(new.end[ours], old.end[theirs])
