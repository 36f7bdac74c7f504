"""The time that a plan announces, against the time that benchmarked runs took."""

import json
import re
from pathlib import Path

import pytest

from spacy_lottery.training import estimate, run

RESULTS = Path(__file__).parents[2] / "results" / "accuracy"
ROBERTA_BASE = 12 * 12 * 768**2


@pytest.mark.parametrize(
    ("name", "bf16", "words"),
    [("bc5cdr,weak_size=3000,seed=2", False, 19), ("covidnews,weak_size=3000,seed=2", True, 27)],
)
def test_the_estimate_is_near_a_measured_run(
    name, bf16, words, cli, encoder, tmp_path, monkeypatch
):
    measured = json.loads((RESULTS / f"{name}.json").read_text())
    monkeypatch.setattr(run, "layer_weights", lambda plan: ROBERTA_BASE)
    monkeypatch.setattr(estimate, "has_bf16", lambda device: bf16)
    rate = measured["matrix_gflops"] * 1e9 / 2
    monkeypatch.setattr(estimate, "multiply_adds_per_second", lambda: rate)
    options = ["--encoder", encoder, "--output", tmp_path / "run", "--plan-only"]
    for kind in ("clean", "weak"):
        numbers = range(measured["data"][kind]["sentences"])
        sentences = (f"{kind}{n} B-LOC\n" + "word O\n" * (words - 1) for n in numbers)
        (tmp_path / f"{kind}.conll").write_text("\n".join(sentences))
        options += [f"--{kind}", tmp_path / f"{kind}.conll"]
    minutes = re.search(r"That should take about (\d+) min", cli("train", *options))[1]
    assert int(minutes) == pytest.approx(sum(measured["seconds"].values()) / 60, rel=0.2)
