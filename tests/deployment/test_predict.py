import json
import subprocess
import sys

import pytest
import spacy
from pipeline.building import make_nlp, scramble
from spacy.tokens import DocBin
from tiny import EXAMPLE

from spacy_lottery import data
from spacy_lottery.deployment import prediction

TEXTS = (EXAMPLE / "raw.txt").read_text(encoding="utf8").splitlines()[:6]
RECORDS = [
    {"id": 2**70, "text": "Flu in Ohio", "meta": {"half": "\ud83e"}, "spans": [[0, 3, "OLD"]]},
    {"id": 1, "text": ""},
    {"id": 1, "text": " Flu in\nOhio "},
]


@pytest.fixture(scope="module")
def model(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    scramble(make_nlp(encoder)).to_disk(folder)
    return folder


@pytest.fixture(scope="module")
def ruler(tmp_path_factory):
    nlp, folder = spacy.blank("xx"), tmp_path_factory.mktemp("ruler")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": "Ohio"}])
    nlp.to_disk(folder)
    return folder


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts.txt").write_text("\n\n".join(TEXTS), encoding="utf8")
    (tmp_path / "texts.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in RECORDS))


def records(path):
    return [json.loads(line) for _, line in data.read_lines(path)]


def spans(docs):
    return [[(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in docs]


def test_every_format_holds_the_pipelines_entities(cli, model):
    nlp = spacy.load(model)
    docs = list(nlp.pipe(TEXTS))
    confidences = pytest.approx([e._.confidence for doc in docs for e in doc.ents], abs=2e-4)
    output = cli("predict", model, "texts.txt", "out.jsonl")
    assert f"Wrote 6 texts, {sum(map(len, spans(docs)))} entities" in output
    assert [each["text"] for each in records("out.jsonl")] == TEXTS
    assert spans(data.read_docs("out.jsonl", nlp)) == spans(docs)
    assert [s["confidence"] for r in records("out.jsonl") for s in r["spans"]] == confidences

    cli("predict", model, "texts.txt", "out.spacy", "--n-process", 2)
    stored = list(DocBin().from_disk("out.spacy").get_docs(nlp.vocab))
    assert spans(stored) == spans(docs)
    assert [ent._.confidence for doc in stored for ent in doc.ents] == confidences

    cli("predict", model, "texts.txt", "out.conll", "--confidence-column")
    rows = [line.split("\t") for _, line in data.read_lines("out.conll") if line]
    assert [float(value) for _, value, tag in rows if tag[0] == "B"] == confidences
    labels = [[ent.label_ for ent in doc.ents] for doc in data.read_docs("out.conll", nlp)]
    assert labels == [[ent.label_ for ent in doc.ents] for doc in docs]

    cli("predict", model, "texts.txt", "sure.jsonl", "--threshold", 0.6)
    sure = [[s for s in each["spans"] if s["confidence"] >= 0.6] for each in records("out.jsonl")]
    assert [each["spans"] for each in records("sure.jsonl")] == sure
    assert 0 < sum(map(len, sure)) < sum(map(len, spans(docs)))


def test_each_record_comes_out_once_with_its_fields(cli, ruler):
    cli("predict", ruler, "texts.jsonl", "out.jsonl")
    ohio = [[{"start": i, "end": i + 4, "label": "LOC", "text": "Ohio"}] for i in (7, 8)]
    found = zip(RECORDS, [ohio[0], [], ohio[1]], strict=True)
    assert records("out.jsonl") == [each | {"spans": spans} for each, spans in found]
    cli("predict", ruler, "texts.jsonl", "out.spacy")
    cli("convert", "out.spacy", "back.jsonl")
    assert records("back.jsonl") == records("out.jsonl")[::2]


def test_a_tables_cells_and_a_folders_file_names_are_kept(cli, ruler, tmp_path):
    (tmp_path / "table.csv").write_text(f"Id;Text\n7;{'Flu ' * 40_000}\n  \n8;\n")
    cli("predict", ruler, "table.csv", "out.jsonl")
    assert [(r["Id"], len(r["text"])) for r in records("out.jsonl")] == [("7", 159_999), ("8", 0)]
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.txt").write_text("Flu in\nIowa.\n")
    cli("predict", ruler, "notes", "out.jsonl")
    assert records("out.jsonl") == [{"file": "a.txt", "text": "Flu in\nIowa.", "spans": []}]


def test_memory_is_bounded_by_zones_and_batches(ruler, tmp_path, monkeypatch):
    monkeypatch.setattr(prediction, "_PART_CHARS", 2000)
    monkeypatch.setattr(prediction, "_BATCH_CHARS", 100)
    nlp, batches = spacy.load(ruler), []
    pipe, nlp.max_length = nlp.pipe, 10
    nlp.pipe = lambda texts, **k: batches.append((len(texts), k["batch_size"])) or pipe(texts, **k)
    texts = [f"Case{i:03} is in Ohio now" for i in range(100)]
    (tmp_path / "many.txt").write_text("\n".join(texts))
    prediction.predict_file(nlp, tmp_path / "many.txt", tmp_path / "out.spacy")
    assert all(count < 30 and size <= 5 for count, size in batches)
    assert "Case099" not in nlp.vocab.strings
    docs = list(DocBin().from_disk("out.spacy").get_docs(nlp.vocab))
    assert [(doc.text, doc.ents[0].text) for doc in docs] == [(text, "Ohio") for text in texts]


@pytest.mark.parametrize(
    ("content", "args", "message"),
    [
        ('{"text": "Flu"}\n{"body": 3}\n', "bad.jsonl out.jsonl", "bad.jsonl:2: no string under"),
        ("\n", "bad.jsonl out.jsonl", "no text to read"),
        ("", "none.txt out.jsonl", "no such file"),
        ("", "texts.txt out.xlsx", "unknown output format"),
        ("", "out.jsonl out.jsonl", "this is also an input"),
        ("", "texts.txt out.jsonl --threshold 0.5", "has no lottery_ner"),
        ("", "texts.txt out.jsonl --n-process 2 --gpu-id 0", "not both"),
    ],
)
def test_a_fault_is_named_and_loses_nothing(cli, ruler, tmp_path, content, args, message):
    (tmp_path / "bad.jsonl").write_text(content)
    (tmp_path / "out.jsonl").write_text("earlier")
    assert message in cli("predict", ruler, *args.split(), code=1)
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker gets a pickle")
def test_processes_run_a_component_that_cannot_be_pickled(cli, ruler):
    spacy.Language.component("unpicklable", func=lambda doc: doc)
    nlp = spacy.load(ruler)
    nlp.add_pipe("unpicklable")
    nlp.to_disk("mixed")
    cli("predict", "mixed", "texts.jsonl", "out.jsonl", "--n-process", 2)
    assert [len(each["spans"]) for each in records("out.jsonl")] == [1, 0, 1]


@pytest.mark.parametrize("options", [[], ["--code=empty.py"]])
def test_the_process_ends_without_a_word_from_its_libraries(model, tmp_path, options):
    (tmp_path / "empty.py").touch()
    command = [sys.executable, "-m", "spacy_lottery", "evaluate", model, EXAMPLE / "test.conll"]
    done = subprocess.run([*command, *options], capture_output=True, text=True, check=True)
    assert [x for x in done.stderr.splitlines() if x and not x.startswith("Scoring")] == []
