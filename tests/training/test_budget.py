from importlib.metadata import distribution
from itertools import islice

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab


@pytest.mark.parametrize(
    ("sentences", "epochs", "steps"),
    [(1, None, 14), (50, None, 99), (100, None, 140), (5000, None, 2500), (50, 3, 21), (1, 1, 2)],
)
def test_steps_follow_the_size_of_the_corpus(tmp_path, sentences, epochs, steps):
    path = tmp_path / "corpus.spacy"
    DocBin(docs=[Doc(Vocab(), ["word"])] * sentences).to_disk(path)
    budget = spacy.registry.get("misc", "spacy_lottery.budget.v1")
    assert budget(str(path), 8, steps_factor=14, min_epochs=4, epochs=epochs) + 1 == steps


def test_the_rate_rises_and_falls_and_wastes_no_step():
    schedule = spacy.registry.get("schedules", "spacy_lottery.warmup_linear.v1")
    rates = list(islice(schedule(peak=8.0, last_step=9, warmup=0.3), 11))
    assert rates == pytest.approx([8 / 3, 16 / 3, 8, 7, 6, 5, 4, 3, 2, 1, 0])


def test_every_entry_point_loads():
    points = distribution("spacy-lottery").entry_points
    assert len(points) > 20
    assert all(callable(point.load()) for point in points)
