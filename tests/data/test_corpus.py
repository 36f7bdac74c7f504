import random

import pytest
from spacy.tokens import Doc

from spacy_lottery.data import (
    DataError,
    check_training_data,
    corpus_stats,
    filter_texts,
    read_docs,
    read_texts,
    remove_held_out,
    split_docs,
)


@pytest.fixture
def labelled(nlp):
    def make(text, label=None):
        words = text.split()
        return Doc(nlp.vocab, words, ents=[f"B-{label}" if label else "O"] + ["O"] * len(words[1:]))

    return make


def test_raw_text_from_a_folder(write, tmp_path, report):
    write("\ufeff[1] One. \r\n\r\n{Two}\r\n", "a.txt")
    write([{"text": "Three\nlines"}, {"text": " "}, "Four"], "b/c.jsonl")
    write(b"\xff", "photo.png")
    write(b"\xff", ".hidden.txt")
    assert list(read_texts(tmp_path, report)) == ["[1] One.", "{Two}", "Three\nlines", "Four"]
    assert report.texts == 4
    assert [finding.count for finding in report.dropped.values()] == [1, 1]


def test_raw_text_from_a_table(write):
    table = write('id;Text\n1;"One; two\nthree"\n;\n2;Four\n', "a.csv")
    assert list(read_texts(table)) == ["One; two\nthree", "Four"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,body\n1,Hi\n", ':1: no column is headed "text"'),
        ("a.csv", "text\nHi, you\n", ":2: not a valid table"),
        ("a.conll", "Ann\tB-PER\n", ":1: a column file is not raw text"),
        ("a.jsonl", '{"text": "Hi"}\n{"body": "Hi"}\n', ':2: no string under "text"'),
    ],
)
def test_what_is_not_raw_text(write, name, content, message):
    with pytest.raises(DataError, match=message):
        list(read_texts(write(content, name)))


def test_filters(report):
    good = ["Ann didn't go to York.", "我昨天在北京的一家小饭馆里吃了晚饭。"]
    bad = ["a b c d", "Three longish words", "word " * 101, "Ann did n't go to York ."]
    assert list(filter_texts(good + bad, report=report)) == good
    assert {cause: finding.count for cause, finding in report.dropped.items()} == {
        "text has under 15 characters": 1,
        "text has under 4 words": 1,
        "text has over 500 characters": 1,
        "text repeats an earlier one": 1,
    }
    assert list(filter_texts(good * 2, deduplicate=False)) == good * 2


def test_statistics(write, nlp):
    rows = "New B-LOC\nYork I-LOC\nmet O\nAnn B-PER\n\nBo B-PER\nran -\noff O\n. O\n"
    stats = corpus_stats(read_docs(write(rows), nlp))
    assert (stats.sentences, stats.words, stats.labelled_words, stats.unknown_words) == (2, 8, 4, 1)
    assert stats.types == {"LOC": 1, "PER": 2}
    assert (stats.labelled_share, stats.entities_per_sentence) == (0.5, 1.5)
    assert "Mean entity length 1.33" in " ".join(str(stats).split())


def test_checks_before_training(labelled):
    clean = [labelled("Ann ran", "PER")]
    check_training_data({"clean": clean, "weak": [labelled("York won", "LOC")]})
    for weak, message in [
        ([], "weak: no sentences"),
        ([labelled("Nobody ran")], "weak: no entity in 1 sentences"),
        ([labelled("Bo ran", "Per")], "weak: the label 'Per' differs only in case .* in clean"),
        ([labelled("A b", "loc"), labelled("C d", "LOC")], "'loc' .* from 'LOC' in weak"),
    ]:
        with pytest.raises(DataError, match=message):
            check_training_data({"clean": clean, "weak": weak})


def test_held_out_sentences_match_their_raw_spelling(nlp, labelled):
    docs = [nlp("Ann (7) said “I can’t”."), nlp("Ann (8) said “I can’t”.")]
    test = [labelled("Ann -LRB- 7 -RRB- said `` I ca n't '' .")]
    assert remove_held_out(docs, test) == remove_held_out(docs, {"test": test}) == docs[1:]


def test_split_gives_a_rare_type_its_share(cli, write, tmp_path, nlp):
    path = write("".join(f"w{i} B-{'RARE' if i < 10 else 'USUAL'}\n\n" for i in range(100)))
    for folder in ("a", "b"):
        printed = cli("split", path, tmp_path / folder, "--trials", 500)
    assert "RARE 7 1 2 USUAL 63 9 18" in " ".join(printed.split())
    assert corpus_stats(read_docs(tmp_path / "a/dev.spacy", nlp)).types == {"RARE": 1, "USUAL": 9}
    assert (tmp_path / "a/test.spacy").read_bytes() == (tmp_path / "b/test.spacy").read_bytes()


def test_split_refuses_and_warns(cli, write, tmp_path):
    path = write("Ann B-PER\n\nYork B-LOC\n", "train.conll")
    assert "also an input" in cli("split", path, tmp_path, "--to", "conll", code=1)
    assert "sum to under 1" in cli("split", path, tmp_path, "--test", 20, code=1)
    assert "2 distinct sentences cannot fill 3 parts" in cli("split", path, tmp_path, code=1)
    assert "Warning: dev has no" in cli("split", path, tmp_path, "--test", 0, "--trials", 5)
    assert not (tmp_path / "test.spacy").exists()


@pytest.mark.parametrize("seed", range(10))
def test_split_is_a_partition_that_keeps_repeats_together(labelled, seed):
    rng = random.Random(seed)
    numbers = [0, 1, 2, *rng.choices(range(20), k=rng.randint(0, 40))]
    docs = [labelled(f"w{n} ran", rng.choice(["A", "B", None])) for n in numbers]
    parts = split_docs(docs, {name: rng.random() for name in "abc"}, trials=10, seed=seed).values()
    assert all(parts)
    assert sorted(id(doc) for part in parts for doc in part) == sorted(map(id, docs))
    assert sum(len({doc.text for doc in part}) for part in parts) == len(set(numbers))
