import json
from pathlib import Path

import pytest
import spacy

from spacy_lottery.data import language
from spacy_lottery.labelling import case_misses, job


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture(autouse=True)
def lists(workspace, write):
    write("terms/LOC.txt", "Paris\nNew York\nTurkey\n")
    write("terms/PER.txt", "Paris\nAda\n")
    write("terms/ORG.txt", "New York Times\n")


def test_every_way_to_name_lists_gives_the_same_file(label, saved):
    text = "Ada left Paris for the New York Times"
    loc, per, org = (f"{name}=terms/{name}.txt" for name in ("LOC", "PER", "ORG"))
    files = set()
    for args in (["terms"], [loc, per, org], [org, "--terms", per, "--terms", loc, "terms"]):
        assert label(text, "--terms", *args) == ["Ada/PER", "New York Times/ORG"]
        files.add(Path("out.spacy").read_bytes())
    assert len(files) == 1
    (doc,) = saved()
    assert [token.ent_iob_ for token in doc[:4]] == ["B", "O", "", "O"]
    assert {name: [span.text for span in group] for name, group in doc.spans.items()} == {
        "LOC.txt": ["Paris", "New York"],
        "ORG.txt": ["New York Times"],
        "PER.txt": ["Ada", "Paris"],
    }


def test_lists_with_one_file_name_stay_apart(label, write, saved):
    write("more/LOC.txt", "Paris\n")
    assert label("Paris", "--terms", "terms", "more") == ["Paris/LOC"]
    assert {"more/LOC.txt", "terms/LOC.txt"} < set(saved()[0].spans)


def test_case_is_set_by_list(label):
    assert label("ada ate turkey", "--terms", "terms", "--case", "PER=ignore") == ["ada/PER"]
    assert "LOC.txt: 1 more would match but for letter case, such as 'turkey'" in label.output
    assert label("ada ate turkey", "--terms", "terms", "--case=ignore", "--case=PER.txt=exact") == [
        "turkey/LOC"
    ]


def test_clean_data_settles_a_conflict(label, write):
    write("clean.conll", "Ada B-PER\nsaw O\nParis B-LOC\n\nParis B-LOC\nis O\nbig O\n")
    assert label("To Paris", "--terms", "terms", "--clean", "clean.conll") == ["Paris/LOC"]
    assert "LOC.txt: 2 of 2 right, weight 0.75" in label.output
    assert "PER.txt: 1 of 3 right, weight 0.40" in label.output
    assert "ORG.txt gives ORG, which clean.conll never has" in label.output


def test_patterns(label, write):
    dose = {"label": "DOSE", "pattern": [{"like_num": True}, {"lower": "mg"}]}
    write("p.jsonl", jsonl(dose, {"label": "DRUG", "pattern": "Folic acid"}))
    found = label("Folic\nacid, not folic acid: 5\nMG", "--patterns", "p.jsonl")
    assert found == ["Folic\nacid/DRUG", "5\nMG/DOSE"]


@pytest.mark.parametrize("pattern", [[{"colour": "red"}], [{"POS": "NOUN"}], [], 3])
def test_bad_pattern_names_its_line(cli, write, pattern):
    write("p.jsonl", jsonl({"label": "A", "pattern": "a"}, {"label": "A", "pattern": pattern}))
    args = write("text.txt", "a"), "out.spacy", "--patterns", "p.jsonl"
    assert "p.jsonl:2:" in cli("label", *args, code=1)


def test_registered_function(label, cli, write):
    write(
        "rules.py",
        "import spacy\n"
        "@spacy.registry.misc('years')\n"
        "def years(doc):\n"
        "    return [(t.i, t.i + 1, 'YEAR') for t in doc if t.shape_ == 'dddd']\n"
        "spacy.registry.misc('beyond', func=lambda doc: [(0, 99, 'X')])\n",
    )
    code = "--code", "rules.py", "--function"
    assert label("Ada, 1843", "--terms", "terms", *code, "years") == ["Ada/PER", "1843/YEAR"]
    assert "gave (0, 99, 'X')" in cli("label", "text.jsonl", "out.spacy", *code, "beyond", code=1)


def test_the_vocabulary_is_renewed_and_changes_nothing(cli, write, saved, monkeypatch):
    write("text.txt", "".join(f"Ada{i} gave ada {i} mg in Paris {i} u{i}\n" for i in range(40)))
    unit = {"lower": {"REGEX": {"IN": ["^mg$"]}}}  # this looks each word up in the vocabulary
    write("p.jsonl", jsonl({"label": "DOSE", "pattern": [{"like_num": True}, unit]}))
    words = []
    spacy.registry.misc("watch", func=lambda doc: words.append("Ada0" in doc.vocab.strings))
    args = "text.txt", "out.spacy", "--terms=terms", "--patterns=p.jsonl", "--function=watch"
    monkeypatch.setattr(job, "BATCH_SIZE", 20)
    plain = cli("label", *args), Path("out.spacy").read_bytes()
    assert all(words)
    monkeypatch.setattr(language, "_WORDS", 0)
    assert (cli("label", *args), Path("out.spacy").read_bytes()) == plain
    assert not words[-1]
    assert [ent.text for ent in saved()[-1].ents] == ["39 mg"]


def test_case_misses_are_counted_in_full_when_rare_ones_are_forgotten(cli, write, monkeypatch):
    monkeypatch.setattr(case_misses, "_KEPT", 1)
    write("text.txt", "ada ada paris aDa pAris\n")
    write("clean.conll", "Ada B-PER\nada O\n")
    output = cli("label", "text.txt", "out.spacy", "--terms=terms", "--clean=clean.conll")
    assert "PER.txt: 5 more would match but for letter case, such as 'ada'." in output


@pytest.mark.parametrize(
    ("args", "kept"),
    [([], 4), (["--filter"], 1), (["--deduplicate"], 3), (["--filter", "--max-chars=900"], 2)],
)
def test_filters(cli, write, saved, args, kept):
    write("text.txt", "Ada\n" + "Ada went to New York.\n" * 2 + "long " * 120)
    output = cli("label", "text.txt", "out.spacy", *args, "--terms", "terms")
    assert len(saved()) == kept
    assert output.count("Dropped 1:") == 4 - kept


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("a.jsonl out.spacy", "Give at least one source"),
        ("a.jsonl a.jsonl --terms terms", "also an input"),
        ("a.jsonl b.jsonl --patterns b.jsonl", "also an input"),
        ("a.jsonl out.spacy --terms X=absent.txt", "absent.txt: no such file"),
        ("a.jsonl out.spacy --terms terms --case GPE=exact", "fits no term list"),
        ("a.jsonl out.spacy --terms terms --case loose", "one of smart, exact, ignore"),
        ("a.jsonl out.spacy --terms terms loc=terms/LOC.txt", "differs only in case"),
        ("a.jsonl out.spacy --terms terms --clean b.jsonl", "'per' of b.jsonl differs only"),
        ("a.jsonl out.spacy --terms terms --filter", "no text to label"),
        ("a.jsonl out.spacy --function absent", "No function is registered as 'absent'"),
    ],
)
def test_faults_write_nothing(cli, write, args, message):
    write("a.jsonl", jsonl({"text": "Ada"}))
    write("b.jsonl", jsonl({"text": "Ada", "label": [[0, 3, "per"]]}))
    assert message in cli("label", *args.split(), code=1)
    assert not Path("out.spacy").exists()
