import pytest
from spacy.tokens import Span

from spacy_lottery import data

GOLD = """\
Ada B-PER
saw O
New B-LOC
York I-LOC
. O

Turkey O
is O
roasted O
in O
Paris B-LOC

Bob B-PER
"""


@pytest.fixture
def inspect(cli, write):
    """Run `inspect`, and return its lines with their columns one space apart."""
    write("gold.conll", GOLD)
    return lambda *args: [" ".join(line.split()) for line in cli("inspect", *args).splitlines()]


@pytest.fixture
def lists(write):
    write("terms/LOC.txt", "New York\nTurkey\nParis\n")
    write("terms/PER.txt", "Ada\nYork\nBob\n")
    write("terms/ORG.txt", "Acme\n")
    return "--terms", "terms"


def test_statistics(inspect):
    expected = {"Sentences 3", "Words 11", "Mean entity length 1.25", "LOC 2", "PER 2"}
    assert expected <= set(inspect("gold.conll"))


def test_a_corpus_can_keep_its_own_words(inspect, write):
    write("a.conll", "well-known O\nAda B-PER\n")
    assert "Words 4" in inspect("a.conll")
    assert "Words 2" in inspect("a.conll", "--split-on-spaces")


def test_term_lists_alone_against_gold(inspect, cli, lists):
    cli("label", "gold.conll", "weak.spacy", *lists)
    lines = inspect("weak.spacy", "--against", "gold.conll")
    assert {
        "LOC 66.7 100.0 80.0 2",
        "micro 80.0 100.0 88.9 4",
        "weighted 83.3 100.0 90.0 4",
        "LOC.txt 3 66.7 36.4 1 66.7 50.0",
        "PER.txt 3 66.7 27.3 1 66.7 50.0",
        "ORG.txt 0 0.0 0.0 0 - 0.0",
        "Never hit: ORG.txt",
    } <= set(lines)
    assert lines[lines.index("Most frequent false hits of LOC.txt") + 1] == "1 Turkey (LOC)"


def test_gold_that_a_filter_removed_counts_as_missed(inspect, cli, lists):
    cli("label", "gold.conll", "weak.spacy", "--filter", *lists)
    output = "\n".join(inspect("weak.spacy", "--against", "gold.conll"))
    assert "micro 75.0 75.0 75.0 4" in output
    assert "lacks 1 gold sentences, such as 'Bob'" in output
    assert "Without them, F1 is 85.7 micro" in output


def test_pairs_by_text_whatever_the_order_and_spacing(inspect, cli, write, lists):
    write("text.txt", "Bob\nOther text\nTurkey  is roasted in  Paris\nAda  saw New York.\n")
    cli("label", "text.txt", "weak.spacy", *lists)
    write("twice.conll", f"{GOLD}\nBob B-PER\n")
    lines = inspect("weak.spacy", "--against", "twice.conll")
    assert "micro 83.3 100.0 90.9 5" in lines
    assert "Not scored: 1 sentences that twice.conll lacks." in lines


def test_agreement_between_annotators(inspect, write):
    write("one.conll", GOLD)
    write("two.conll", GOLD.replace("B-PER", "B-per"))
    lines = inspect("gold.conll", "--against", "one.conll", "--against", "two.conll")
    assert "micro F1 75.0, standard deviation 35.36" in lines
    assert "Warning: the label 'PER' differs only in case from the gold 'per'." in lines


def test_no_shared_sentence_is_an_error(inspect, cli, write):
    write("other.conll", "Eve B-PER\n")
    output = cli("inspect", "other.conll", "--against", "gold.conll", code=1)
    assert "none of its sentences is in other.conll" in output


def test_counts_say_when_they_are_approximate(cli, tmp_path, monkeypatch):
    nlp = data.blank("en")
    docs = [nlp(f"Ann met name{n}") for n in range(100)]
    for doc in docs:
        doc.spans["names"] = [Span(doc, 0, 1, "PER"), Span(doc, 2, 3, "PER")]
    data.write_docs(docs, tmp_path / "weak.spacy")
    assert "too low" not in cli("inspect", tmp_path / "weak.spacy")
    monkeypatch.setattr("spacy_lottery.evaluation.sources._MOST_HITS", 60)
    shown = " ".join(cli("inspect", tmp_path / "weak.spacy").split())
    assert "names 200 100.0 66.7 0" in shown
    assert "hits of names (each count may be up to 2 too low) 100 Ann (PER)" in shown


def test_a_renewed_vocabulary_changes_no_figure(cli, tmp_path, monkeypatch):
    nlp = data.blank("en")
    docs = [nlp(f"Name{n} left") for n in range(4)]
    for n, doc in enumerate(docs):
        doc.set_ents([Span(doc, 0, 1, "PER")])
        doc.spans["names"] = [Span(doc, n % 2, n % 2 + 1, "PER")]
    data.write_docs(docs, path := tmp_path / "weak.spacy")
    expected = cli("inspect", path, "--against", path)
    monkeypatch.setattr("spacy_lottery.data.language._WORDS", 0)
    assert cli("inspect", path, "--against", path) == expected
    assert "2  left (PER)" in expected.partition("false hits")[2]
