import math
from collections import Counter

import pytest
import torch
from pipeline.building import tagged
from safetensors.torch import save_file
from spacy.vocab import Vocab
from torch.testing import assert_close

from spacy_lottery.errors import LotteryError
from spacy_lottery.lottery import importance
from spacy_lottery.lottery.files import save_tensors
from spacy_lottery.lottery.mask import FORMAT, Mask, make_mask
from spacy_lottery.lottery.ratio import count_labelled_words, safe_ratio

SCORES = {
    "embeddings.weight": torch.tensor([[0.0, 0.0], [9.0, 1.0]]),
    "encoder.layer.10.weight": torch.tensor([2.0, 8.0, 5.0]),
    "encoder.layer.2.weight": torch.tensor([5.0, 7.0, 3.0]),
}


def test_the_ratio_counts_entity_words():
    docs = [tagged(Vocab(), text) for text in ("a/B-PER b/I-PER c d/?", "e/B-LOC f/B-PER")]
    assert count_labelled_words(docs) == {"PER": 3, "LOC": 1}


@pytest.mark.parametrize(
    ("clean", "weak", "expected"),
    [
        ({"A": 3, "B": 1}, {"A": 30, "B": 10}, 1.0),
        ({"A": 3, "B": 1}, {"A": 5, "B": 5}, 1 - 0.75 * math.log(1.5) - 0.25 * math.log(0.5)),
        ({"A": 3}, {"A": 8, "B": 2}, 1 - math.log(1 / 0.8)),
        ({"A": 9, "B": 1}, {"A": 12}, 1 - 0.9 * math.log(0.9 / 0.96) - 0.1 * math.log(0.1 / 0.04)),
        ({"A": 5}, {"B": 500}, 0.2),
        ({}, {}, 1.0),
    ],
)
def test_equation_3(clean, weak, expected):
    assert safe_ratio(Counter(clean), Counter(weak)) == pytest.approx(expected, abs=1e-12)


def test_tau_is_the_least_ratio():
    assert safe_ratio(Counter(A=3), Counter(A=8, B=2), tau=0.9) == 0.9


@pytest.mark.parametrize(
    ("ratio", "ranking", "expected"),
    [
        (0.01, "global", [9]),
        (0.3, "global", [7, 8, 9]),
        (0.4, "global", [5, 5, 7, 8, 9]),  # a tie is kept together
        (0.9, "global", [1, 2, 3, 5, 5, 7, 8, 9]),  # zero is never safe
        (1.0, "global", [1, 2, 3, 5, 5, 7, 8, 9]),
        (1 / 3, "layers", [0, 0, 1, 7, 8, 9]),
    ],
)
def test_the_highest_scores_are_safe(ratio, ranking, expected):
    mask = make_mask(SCORES, ratio, "hard", ranking)
    assert sorted(x for name in SCORES for x in SCORES[name][mask.safe[name]].tolist()) == expected


def test_kinds_and_shares():
    hard, soft, none = (make_mask(SCORES, 0.3, kind) for kind in ("hard", "soft", "none"))
    assert (hard.factors, soft.factors, none.factors) == ((1, 0), (0.9, 0.1), (1, 1))
    shares = [("embeddings", 3 / 4), ("layer 2", 2 / 3), ("layer 10", 2 / 3), ("all", 7 / 10)]
    assert list(soft.masked_shares().items()) == shares
    assert none.masked_shares()["all"] == 0


def test_a_random_mask_ignores_the_scores_and_follows_its_seed():
    scores = {"w": torch.arange(20_000.0)}
    first, again, other = (make_mask(scores, 0.3, "random", seed=s).safe["w"] for s in (0, 0, 1))
    assert first.view(2, -1).float().mean(1).tolist() == pytest.approx([0.3, 0.3], abs=0.02)
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ratio": 0.0}, "must be in"),
        ({"ratio": 1.1}, "must be in"),
        ({"ratio": 0.5, "kind": "firm"}, "Unknown mask"),
        ({"ratio": 0.5, "ranking": "local"}, "Unknown ranking"),
        ({"ratio": 0.5, "ranking": "layers"}, "no numbered layers"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(LotteryError, match=message):
        make_mask({"w": torch.ones(2)}, **settings)


def test_a_mask_survives_saving(tmp_path):
    mask = make_mask(SCORES, 0.4)
    mask.save(tmp_path / "mask")
    loaded = Mask.load(tmp_path / "mask")
    assert_close(loaded.safe, mask.safe)
    assert loaded.factors == mask.factors


BYTE = {"w": torch.zeros(1, dtype=torch.uint8)}
DAMAGE = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "empty": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
    "scores": lambda path: save_tensors(SCORES, path, {"format": importance.FORMAT}),
    "weights": lambda path: save_file(SCORES, path),
    "bad header": lambda path: save_file(BYTE, path, {"about": "{"}),
    "no shapes": lambda path: save_tensors(BYTE, path, {"format": FORMAT}),
    "too few bits": lambda path: save_tensors(
        BYTE, path, {"format": FORMAT, "factors": [1.0, 0.0], "shapes": {"w": [9]}}
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_is_named_in_the_error(tmp_path, damage):
    path = tmp_path / "mask.safetensors"
    make_mask(SCORES, 0.4).save(path)
    DAMAGE[damage](path)
    with pytest.raises(LotteryError, match=r"mask\.safetensors"):
        Mask.load(path)
