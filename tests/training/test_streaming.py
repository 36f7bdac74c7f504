"""A corpus that is larger than one part."""

import math
from collections import Counter
from types import SimpleNamespace

import pytest
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from spacy_lottery import data
from spacy_lottery.data import shards
from spacy_lottery.training import files, streaming
from spacy_lottery.training.budget import last_step
from spacy_lottery.training.feed import batch_as_read, read_epochs

NLP = SimpleNamespace(get_pipe=lambda name: SimpleNamespace(labels=("X",)))


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(streaming, "PART", 50)
    monkeypatch.setattr(shards, "_DOCS", 7)
    monkeypatch.setattr(files, "_BLOCK", 5)


def numbered(name, count):
    vocab = Vocab()
    for i in range(count):
        doc = Doc(vocab, [name, str(i)], [True, False])
        doc.set_ents([Span(doc, 1, 2, "X")] * (i % 2))
        yield doc


@pytest.fixture
def paths(tmp_path):
    """One file of ours, and one that spaCy wrote."""
    data.write_docs(numbered("a", 190), tmp_path / "a.spacy")
    DocBin(docs=numbered("b", 33)).to_disk(tmp_path / "b.spacy")
    return [str(tmp_path / "a.spacy"), str(tmp_path / "b.spacy")]


def epoch(reader):
    return [[eg.text for eg in batch] for batch in batch_as_read()(reader(NLP))]


@pytest.mark.parametrize(("batch_size", "limit"), [(1, None), (8, None), (64, None), (8, 60)])
def test_each_epoch_has_every_sentence_once_in_a_new_order(paths, batch_size, limit):
    reader = read_epochs(paths, batch_size, 0, limit=limit)
    first, second = epoch(reader), epoch(reader)
    texts = [text for batch in first for text in batch]
    assert len(set(texts)) == len(texts)
    assert Counter(text[0] for text in texts) == {"a": limit or 190, "b": 33}
    assert sorted(text for batch in second for text in batch) == sorted(texts)
    assert first != second
    assert len(first) == math.ceil(len(texts) / batch_size)
    assert len(first) == last_step(paths, batch_size, 0, epochs=1, limit=limit) + 1
    assert epoch(read_epochs(paths, batch_size, 0, limit=limit)) == first
    assert epoch(read_epochs(paths, batch_size, 1, limit=limit)) != first


def test_a_refiner_gets_one_mixed_part_at_a_time(paths):
    parts = []

    def refiner(nlp, corpus, step):
        if step == 0:
            parts.append(corpus)

    epoch(read_epochs(paths[0], 4, 0, refiner, replay=paths[1]))
    assert [part.epoch_size for part in parts] == [48, 48, 48, 46]
    assert [part.earlier_steps for part in parts] == [0, 12, 24, 36]
    for part in parts:
        own = part.numbers[: part.epoch_size]
        assert own.min() < 63 and own.max() > 127
        assert [int(doc[1].text) for doc in part.docs] == part.numbers.tolist()
        assert (part.targets["allowed"][1::2, 1] == part.numbers % 2).all()
        assert len(part.docs) - part.epoch_size == 33


def test_reading_goes_on_from_any_step(paths):
    def batches(reader):
        while True:
            for batch in batch_as_read()(reader(NLP)):
                yield [eg.text for eg in batch]

    def refiner(nlp, corpus, step):
        steps.append(step)

    steps, whole = [], batches(read_epochs(paths, 16, 0, refiner))
    expected = [next(whole) for _ in range(20)]
    expected_steps, steps, state = steps, [], None
    for batch in expected:
        reader = read_epochs(paths, 16, 0, refiner)
        if state:
            reader.load_state_dict(NLP, state)
        assert next(batches(reader)) == batch
        state = reader.state_dict()
    assert steps == expected_steps


def test_the_default_recipe_relabels_each_part(train):
    output = train("--set=*.budget.batch_size=20")
    assert output.count("Relabelling 40 sentences") == 6
