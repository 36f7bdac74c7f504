import math

import numpy
import pytest
import torch
import transformers
from pipeline.building import HEADS, allow, make_head, part
from pipeline.enumeration import allowed_probability
from tiny import save_encoder

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.model import Scores

E = [0.9, 0.2, 0.6, 0.5]
T = [[0.7, 0.3], [0.4, 0.6], [0.1, 0.9], [0.8, 0.2]]
TWO_PART = torch.tensor([[1 - e, e * a, e * b] for e, (a, b) in zip(E, T, strict=True)]).log()


def run(name, head, values, targets, lengths=None, **settings):
    """The loss and its gradient, both of which must be finite."""
    values = values.detach().clone().requires_grad_()
    targets = {key: torch.as_tensor(rows) for key, rows in targets.items()}
    scores = Scores(values, lengths or [len(values)])
    loss = part("losses", name, **settings)(head and make_head(head), scores, targets)
    loss.backward()
    assert loss.isfinite()
    assert values.grad.isfinite().all()
    return loss.item(), values.grad


def close(value):
    return pytest.approx(value, abs=2e-5)


def kl(target, model):
    return sum(y * math.log(y / p) for y, p in zip(target, model, strict=True) if y)


def bce(target, e):
    return -target * math.log(e) - (1 - target) * math.log(1 - e)


def gce(*probabilities, q=0.7):
    return numpy.mean([(1 - p**q) / q if q else -math.log(p) for p in probabilities])


@pytest.mark.parametrize(
    ("name", "head"),
    [
        *(("likelihood", head) for head in HEADS),
        ("two_part_gce", "two_part"),
        ("noise_aware", "crf"),
    ],
)
def test_batches_with_no_entity_or_nothing_known(name, head):
    values = make_head(head)(torch.randn(4, 6), [3, 1])
    targets = {"allowed": allow([0] * 4), "trust": [0.8] * 4}
    loss, gradient = run(name, head, values, targets, [3, 1])
    assert loss > 0
    assert gradient.any()
    loss, gradient = run(name, head, values, targets | {"allowed": allow([None] * 4)}, [3, 1])
    assert loss == 0
    assert gradient.abs().max() < 1e-6


def test_likelihood():
    loss, _ = run("likelihood", "two_part", TWO_PART, {"allowed": allow([1, 0, 4, None])})
    assert loss == close(-math.log(0.9 * 0.7 * 0.8 * 0.6 * 0.9) / 3)


def test_soft_labels():
    soft = [[0.0, 1.0, 0.0], [0.95, 0.03, 0.02], [0.3, 0.3, 0.4], [1.0, 0.0, 0.0]]
    p = TWO_PART.exp().tolist()
    for sure in ([0, 1], [3], []):
        targets = {"soft": soft, "sure": [i in sure for i in range(4)]}
        loss, gradient = run("soft_labels", None, TWO_PART, targets)
        assert loss == close(sum(kl(soft[i], p[i]) / len(sure) for i in sure))
        assert gradient.any(1).tolist() == targets["sure"]


@pytest.mark.parametrize("q", [0.0, 0.7, 1.0])
def test_gce(q):
    loss, _ = run("two_part_gce", "two_part", TWO_PART, {"allowed": allow([1, 0, 4, None])}, q=q)
    assert loss == close(gce(0.9, 0.8, 0.6, q=q) + gce(0.7, 0.9, q=q))


def test_gce_leaves_out_removed_labels():
    targets = {
        "allowed": allow([1, 0, 4, 0]),
        "keep_entity": [True, False, True, True],
        "keep_type": [False, True, True, True],
    }
    assert run("two_part_gce", "two_part", TWO_PART, targets)[0] == close(
        gce(0.9, 0.6, 0.5) + gce(0.9)
    )


def test_gce_lets_o_stand_for_an_uncovered_type():
    targets = {"allowed": allow([{0, 3, 4}, None, None, None])}
    assert run("two_part_gce", "two_part", TWO_PART, targets)[0] == close(gce(0.1 + 0.9 * 0.3))


def test_gce_of_hopeless_predictions():
    values = torch.tensor([[0.0, -500.0, -900.0], [-500.0, 0.0, -500.0]])
    assert run("two_part_gce", "two_part", values, {"allowed": allow([3, 0])})[0] == close(2 / 0.7)


@pytest.mark.parametrize("entity", [[1.0, 0.1, 0.7, 0.0], [0.0] * 4])
def test_distil(entity):
    types = [[1.0, 0.0], [0.5, 0.5], [0.2, 0.8], [0.0, 0.0]]
    loss, _ = run("two_part_distil", None, TWO_PART, {"entity": entity, "types": types})
    assert loss == close(sum(bce(entity[i], E[i]) + kl(types[i], T[i]) for i in range(4)) / 4)


@pytest.mark.parametrize("sure", [(True, True), (False, True), (False, False)])
def test_self_training(sure):
    # Two sentences of a word each, then its view. Only the second view agrees on the type.
    values = TWO_PART[[0, 1, 2, 1]]
    types = [[0.9, 0.1], [0.3, 0.7]]
    targets = {
        "place": [7, 7, 3, 3],
        "view": [0, 1, 0, 1],
        **{
            name: [rows[0], rows[0], rows[1], rows[1]]
            for name, rows in {"types": types, "entity": [0.8, 0.0], "sure": sure}.items()
        },
    }
    plain = [kl(types[i], t) for i, t in enumerate([T[0], T[2]]) if sure[i]]
    expected = (bce(0.8, E[0]) + bce(0.0, E[2])) / 2 + sum(plain) / max(len(plain), 1)
    expected += sure[1] * kl(types[1], T[1])
    assert run("two_part_self_training", None, values, targets, [1] * 4)[0] == close(expected)


def test_noise_aware():
    head, lengths = make_head("crf"), [3, 2, 1, 2]
    values, allowed = torch.randn(8, 5), allow([1, 2, 0, 3, None, 0, None, None])
    documents = zip(values.split(lengths), allowed.split(lengths), [0.6, 1.0, 0.0], strict=False)
    total = 0
    for rows, tags, trust in documents:
        total += bce(trust, allowed_probability(head, rows, tags))
    targets = {"allowed": allowed, "trust": [0.6] * 3 + [1.0] * 2 + [0.0] + [0.5] * 2}
    assert run("noise_aware", "crf", values, targets, lengths)[0] == close(total / 5)


def test_noise_aware_floors_a_certain_prediction():
    values = torch.tensor([[100.0, 0, 0, 0, 0]])
    loss, _ = run("noise_aware", "crf", values, {"allowed": allow([0]), "trust": [0.9]})
    assert loss == close(-0.1 * math.log(1e-4))


@pytest.mark.parametrize(
    "model_type", ["roberta", "bert", "distilbert", "electra", "modernbert", "deberta-v2"]
)
@pytest.mark.parametrize("chosen", [{1: 40, 3: 700}, {}])
def test_masked_lm_equals_the_checkpoints_own_loss(tmp_path, model_type, chosen):
    encoder = save_encoder(tmp_path, model_type)
    model = transformers.AutoModelForMaskedLM.from_pretrained(encoder).eval()
    ids = torch.tensor([[0, 4, 90, 4, 2]])
    logs = model(ids).logits[0].log_softmax(-1)
    targets = {"piece": [chosen.get(i, -1) for i in range(5)]}
    vectors = model.base_model(ids).last_hidden_state[0]
    loss, gradient = run("masked_lm", None, vectors, targets, encoder=str(encoder))
    assert loss == close(-sum(logs[i, piece].item() / 2 for i, piece in chosen.items()))
    assert gradient.any(1).tolist() == [i in chosen for i in range(5)]


def test_a_bad_q():
    with pytest.raises(LotteryError, match="q must be"):
        part("losses", "two_part_gce", q=1.5)
