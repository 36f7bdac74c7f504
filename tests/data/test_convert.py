import random
import subprocess
import sys

import pytest
from spacy.tokens import Doc, DocBin

from spacy_lottery.data import read_docs, write_docs

RECORDS = [{"text": "Ann saw New York.", "label": [[0, 3, "PER"], [9, 16, "LOC"]]}]


def test_convert_reports_and_keeps_unknown_and_unaligned(cli, write, tmp_path, nlp, show):
    output = tmp_path / "new" / "out.spacy"
    printed = cli("convert", write(RECORDS), output)
    assert "Read 1 sentences, 5 tokens, 1 entities (PER 1); 2 tokens are unknown." in printed
    assert "data.txt:1: 'ew York' (LOC) in 'New York'" in printed
    (stored,) = DocBin().from_disk(output).get_docs(nlp.vocab)
    (doc,) = read_docs(output, nlp)
    assert show(stored) == show(doc) == "[Ann|PER] saw ?New ?York ."
    assert doc.user_data["unaligned"] == [(9, 16, "LOC")]


def test_convert_passes_its_options_on(cli, write, tmp_path):
    output = tmp_path / "out.conll"
    tags = ["--tags-file", write("0 1\n", "numbers"), "--label-map", "O,B-LOC"]
    cli("convert", write("在 北京\n"), output, "--lang", "zh", *tags)
    assert output.read_text(encoding="utf-8") == "在\tO\n北\tB-LOC\n京\tI-LOC\n\n"


@pytest.mark.parametrize(
    ("content", "args", "message"),
    [
        ("Ann B-PER\n\nBo B-PER\nran\n", [], "data.txt:4: expected 2 columns"),
        ("", [], "no sentences to convert"),
        ("Ann B-PER\n", ["--lang", "elvish"], "spaCy has no language 'elvish'"),
        ("Ann B-PER\n", ["--tag-column", "3"], "there is no column 3"),
        ("Ann B-PER\n", ["--format", "xml"], "--format is one of"),
        ("Ann B-PER\n", ["--format", "spacy"], "not a spaCy DocBin"),
    ],
)
def test_bad_input_leaves_the_old_output(cli, write, tmp_path, content, args, message):
    output = write("old", "out.jsonl")
    assert message in cli("convert", write(content), output, *args, code=1)
    assert output.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.txt", "out.jsonl"]


def test_bad_paths(cli, write, tmp_path):
    path = write(RECORDS, "in.jsonl")
    assert "also an input" in cli("convert", path, path, code=1)
    assert "inside the input" in cli("convert", tmp_path, tmp_path / "all.spacy", code=1)
    assert "unknown output format" in cli("convert", path, tmp_path / "out.xml", code=1)
    assert "no such file" in cli("convert", tmp_path / "none", tmp_path / "out.spacy", code=1)


def test_docbin_folder_is_retokenised_with_its_extras(tmp_path, nlp, show):
    words = ["Wilkes-Barre", "won't", "go"]
    doc = Doc(nlp.vocab, words, [True, True, False], ents=["B-LOC", None, "O"])
    doc.spans["terms"] = [doc[0:1]]
    doc.user_data["origin"] = "web"
    for name in ("a.spacy", "more/b.spacy"):
        write_docs([doc], tmp_path / name)
    first, second = read_docs(tmp_path, nlp)
    assert show(first) == show(second) == "[Wilkes - Barre|LOC] ?wo ?n't go"
    assert [(span.start, span.end) for span in first.spans["terms"]] == [(0, 3)]
    assert first.user_data == {"origin": "web"}


def test_options_do_not_import_spacy():
    code = "import sys, spacy_lottery.cli.options; sys.exit('spacy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def random_records(seed):
    rng = random.Random(seed)
    pieces = ["Ann", "New", "york", "#", '"', "-", "é", "😀", "O", "7", " ", " ", " ", "\n", "\xa0"]
    for _ in range(60):
        text = "x " + "".join(rng.choices(pieces, k=rng.randint(1, 15)))
        edges = [
            sorted(rng.choices(range(2, len(text) + 1), k=2)) for _ in range(rng.randint(0, 3))
        ]
        yield {
            "text": text,
            "spans": [
                {"start": a, "end": b, "label": rng.choice(["A", "b c"]), "text": text[a:b]}
                for a, b in edges
            ],
        }


@pytest.mark.parametrize("seed", range(3))
def test_no_labelled_character_becomes_outside(write, nlp, seed):
    records = list(random_records(seed))
    for record, doc in zip(records, read_docs(write(records), nlp), strict=True):
        assert [t.text for t in doc] == [t.text for t in nlp.make_doc(record["text"])]
        labelled = {i for span in record["spans"] for i in range(span["start"], span["end"])}
        for token in (token for token in doc if not token.is_space):
            touched = not labelled.isdisjoint(range(token.idx, token.idx + len(token)))
            assert (token.ent_iob != 2) == touched


@pytest.mark.parametrize("suffix", [".spacy", ".jsonl"])
@pytest.mark.parametrize("seed", range(3))
def test_round_trips_are_exact(write, tmp_path, nlp, show, seed, suffix):
    docs = list(read_docs(write(list(random_records(seed))), nlp))
    first, second = tmp_path / f"1{suffix}", tmp_path / f"2{suffix}"
    assert write_docs(docs, first) == 60
    again = list(read_docs(first, nlp))
    assert [(show(d), d.user_data) for d in again] == [(show(d), d.user_data) for d in docs]
    write_docs(again, second)
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_column_output_keeps_every_entity(write, tmp_path, nlp, seed):
    def entities(docs):
        return [[("".join(e.text.split()), e.label_) for e in doc.ents] for doc in docs]

    docs = list(read_docs(write(list(random_records(seed))), nlp))
    write_docs(docs, tmp_path / "out.conll")
    assert entities(read_docs(tmp_path / "out.conll", nlp)) == entities(docs)
