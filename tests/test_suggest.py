import json
import random

import numpy
import pytest
import spacy
from pipeline.building import make_nlp, scramble
from tiny import EXAMPLE

from spacy_lottery import data
from spacy_lottery.selection.choosing import choose
from spacy_lottery.selection.doubts import Doubts
from spacy_lottery.selection.pool import draw_pool, sentence_keys
from spacy_lottery.selection.suggesting import suggest

LINES = (EXAMPLE / "raw.txt").read_text().splitlines()


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suggest") / "model"
    scramble(make_nlp(encoder)).to_disk(folder)
    return folder


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("xx")


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(
        "\n".join(["Flu 😷 closed the Oslo schools.", *LINES[:11]] * 2)
    )
    return tmp_path / "text.txt"


def from_prodigy(task, number):
    spans = [*task["spans"][:-1], task["spans"][-1] | {"label": "NEW"}]
    return task | {
        "spans": spans,
        "answer": "accept",
        "_input_hash": number,
        "_view_id": "ner_manual",
    }


def from_doccano(task, number):
    labels = [*task["label"][:-1], [*task["label"][-1][:2], "NEW"]]
    return {"id": number, "text": task["text"], "label": labels, "Comments": []}


def from_label_studio(task, number):
    result = json.loads(json.dumps(task["predictions"][0]["result"]))
    result[-1]["value"]["labels"] = ["NEW"]
    return task | {"id": number, "annotations": [{"result": result, "was_cancelled": False}]}


@pytest.mark.parametrize(
    ("name", "options", "export"),
    [
        ("out.jsonl", [], from_prodigy),
        ("out.jsonl", ["--tool=doccano"], from_doccano),
        ("out.json", [], from_label_studio),
    ],
)
def test_corrected_suggestions_join_the_clean_data(
    cli, model, encoder, nlp, text, tmp_path, name, options, export
):
    assert "only 12 sentences" in cli("suggest", model, text, tmp_path / name, "--n=20", *options)
    written = (tmp_path / name).read_text()
    tasks = json.loads(written) if name == "out.json" else map(json.loads, written.splitlines())
    done = [export(task, number) for number, task in enumerate(tasks)]
    exported = json.dumps(done) if name == "out.json" else "\n".join(map(json.dumps, done))
    (tmp_path / f"done-{name}").write_text(exported)
    (tmp_path / "old.conll").write_text("Lima B-LOC\n")
    for source, target in ((f"done-{name}", "new"), ("old.conll", "old")):
        cli("convert", tmp_path / source, tmp_path / "clean" / f"{target}.spacy", "--lang=xx")
    settings = "--lang=xx", f"--encoder={encoder}", f"--output={tmp_path / 'run'}", "--plan-only"
    cli("train", "--clean", tmp_path / "clean", *settings)

    *new, old = data.read_docs(tmp_path / "run" / "corpus" / "clean.spacy", nlp)
    assert (len(new), old.text) == (12, "Lima")
    for doc, guess in zip(new, spacy.load(model).pipe(doc.text for doc in new), strict=True):
        expected = [(e.text, e.label_) for e in guess.ents[:-1]] + [(guess.ents[-1].text, "NEW")]
        assert [(e.text, e.label_) for e in doc.ents] == expected


def test_labelled_sentences_are_skipped(cli, model, nlp, text, tmp_path):
    first, second, third = (tmp_path / x for x in ("a.json", "b.conll", "c.jsonl"))
    cli("suggest", model, text, first, "--n=4")
    cli("suggest", model, text, second, "--n=4", "--exclude", first)
    cli("suggest", model, text, third, "--exclude", first, "--exclude", second)
    texts = [*data.read_texts(first), *data.read_texts(third)]
    texts += [doc.text for doc in data.read_docs(second, nlp)]
    assert len(texts) == len(set(map(data.text_key, texts))) == 12
    assert "No sentence is left" in cli("suggest", model, text, third, "--exclude", text, code=1)
    assert "also an input" in cli("suggest", model, text, first, "--exclude", first, code=1)
    assert "end the name in" in cli("suggest", model, text, first, "--tool=doccano", code=1)


@pytest.mark.parametrize("head", ["two_part", "crf", "span"])
def test_every_head_suggests(encoder, head):
    docs = suggest(scramble(make_nlp(encoder, head)), LINES[:10], 3)
    assert len({doc.text for doc in docs}) == 3
    assert all(doc._.trf_data is None for doc in docs)


def test_the_pool_is_prose_without_repeats(nlp):
    debris = [
        "Xqz Vrpt Klmno Bzzt Wrrp Gnash",
        "<div class=x>The cases rose in the north</div>",
        "the 12 | 3.4 | 55 | 6,700 | 8.9%",
        "the flu " * 20,
        "See the page https://example.org/a/very/long/address",
    ]
    known = "The ward was closed on Monday."
    texts = [*LINES[:150], *debris, LINES[0].replace(" ", "  "), f"{known} {LINES[150]}"]
    pool = draw_pool(texts, nlp, sentence_keys([known], nlp), 10_000, data.ReadReport())
    assert len(pool) == len(set(pool)) > 145
    assert set(pool) <= set(LINES[:151]) and LINES[150] in pool


def test_the_pool_is_bounded_and_drawn_from_the_whole_text(nlp):
    texts = [f"This is sentence number {number} of many." for number in range(5000)]
    pool = draw_pool(texts, nlp, set(), 1000, data.ReadReport())
    assert 4000 < sum(map(len, pool)) <= 5000
    assert 0.3 < numpy.mean([int(text.split()[4]) > 2500 for text in pool]) < 0.7
    random.Random(0).shuffle(texts)
    assert draw_pool([" ".join(texts)], nlp, set(), 1000, data.ReadReport()) == pool


def doubts(*rows):
    """From (doubt, type, kind of word), one a sentence. Words of a kind are alike."""
    amounts, types, kinds = map(numpy.array, zip(*rows, strict=True))
    return Doubts(numpy.arange(len(rows)), amounts, types, numpy.eye(9, dtype="f")[kinds])


def test_the_choice_is_uncertain_typical_and_varied():
    found = doubts(*[(0.5, 0, 0)] * 4, *[(0.4, 0, 1)] * 2, (0.6, 0, 2), *[(0.03, 0, 3)] * 5)
    assert choose(found, [10] * 12, 3) == [0, 4, 6]


def test_a_rare_type_is_covered_and_length_is_paid_for():
    found = doubts(*((0.5, 0, kind) for kind in range(5)), (0.03, 1, 5))
    assert choose(found, [90, 10, 10, 10, 10, 10], 2) in ([5, 1], [5, 2], [5, 3], [5, 4])
    assert choose(Doubts(*(rows[:0] for rows in found)), [5, 5, 5], 2) == [0, 1]
