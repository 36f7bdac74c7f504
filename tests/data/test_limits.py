"""Inputs at and beyond the stated limits, and those too large to be held whole."""

import json
import tracemalloc

import pytest

from spacy_lottery import data
from spacy_lottery.data import limits

RECORD = {"text": "Ann é 😀", "spans": [[0, 3, "PER"]], "meta": [None, True, -1.5e3]}


@pytest.fixture
def small_limits(monkeypatch):
    for name in ("TEXT", "RECORD", "SENTENCE", "LABEL_MAP"):
        monkeypatch.setattr(limits, name, getattr(limits, name)._replace(most=2000))


def peak_while(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_giant_line_is_refused_without_being_read(write):
    path = write(b"Fine.\n" + b"word " * 16_000_000)

    def refuse():
        with pytest.raises(data.DataError, match=r"data.txt:2: this line has over 10,000,000"):
            list(data.read_texts(path))

    assert peak_while(refuse) < path.stat().st_size / 2


def test_a_document_of_millions_of_characters_is_read(write):
    text = "Ann left. " * 400_000 + "End"
    for path in (write(text), write([{"text": text}], "a.jsonl"), write(f"text\n{text}", "a.csv")):
        assert list(data.read_texts(path)) == [text]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "Ann B-PER\n\n" + "a O\n" * 3000, "3: this record has over"),
        ("a.jsonl", [RECORD, {"text": "a " * 2000}], "2: this record has over"),
        ("a.json", '[\n{"text": "a", "spans": [\n' + "[0, 1],\n" * 20_000, "2: this record has"),
        ("a.json", '\n{"text": "a", "x": ' + "[" * 101 + "]" * 101 + "}", "2: .* over 100 levels"),
        ("a.json", '[\n{"text": "a",\n"x": ' + "[" * 1500, "3: not valid JSON"),
    ],
    ids=["sentence", "line", "array", "nested", "unclosed"],
)
def test_labelled_data_beyond_a_limit(read, write, small_limits, name, content, message):
    with pytest.raises(data.DataError, match=f"{name}:{message}"):
        read(write(content, name))


def test_nesting_that_would_overflow_the_stack(read, write):
    with pytest.raises(data.DataError, match=r"a\.json:2: .* over 100 levels"):
        read(write('[\n{"text": "a",\n"x": ' + "[" * 500_000, "a.json"))


def test_a_sentence_of_too_many_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "SENTENCE", limits.SENTENCE._replace(most=2000))
    assert len(read("Ann B-PER\n\n" + "a O\n" * 2000)) == 2
    with pytest.raises(data.DataError, match=r"data.txt:3: this sentence has over 2,000 rows"):
        read("Ann B-PER\n\n" + "a O\n" * 2001)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Fine.\n" + "no stop\n" * 1000, "2: this text has over"),
        ("a.csv", 'text\nFine.\n"open\n' + "more\n" * 1000, "3: this record has over"),
    ],
    ids=["wrapped", "quoted"],
)
def test_a_raw_text_that_never_ends(write, small_limits, name, content, message):
    with pytest.raises(data.DataError, match=f"{name}:{message}"):
        list(data.read_texts(write(content, name), wrapped=True))


def test_a_run_of_marks_that_would_stall_the_tokenizer(write):
    assert list(data.read_texts(write("( " * 20_000)))
    with pytest.raises(data.DataError, match=r"data.txt:2: .* over 10,000 marks"):
        list(data.read_texts(write("Fine.\nSee " + "(=😀" * 4000)))


def test_a_label_map_that_is_too_long(read, write, small_limits):
    with pytest.raises(data.DataError, match=r"map.txt:1: this label map has over"):
        read("Ann 1\nleft 0\n", label_map=write("O\n" * 2000, "map.txt"))


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_is_read_a_record_at_a_time(write, indent):
    records = [RECORD | {"n": "x" * (n % 13)} for n in range(6000)]
    records[3000]["text"] = "A long one. " * 20_000
    path = write(json.dumps(records, indent=indent), "a.json")
    raws = list(data.read_raw(path))
    assert [raw.fields for raw in raws] == records
    lines = len(json.dumps(RECORD, indent=1).splitlines()) + 1
    assert raws[-1].place == f"{path}:" + (str(2 + 5999 * lines) if indent else "1: record 6000")

    path = write(json.dumps([{"text": "word " * 200}] * 5000, indent=indent), "b.json")
    assert peak_while(lambda: all(data.read_raw(path))) < path.stat().st_size / 4


def test_a_fault_far_into_a_one_line_array_has_its_column(write):
    start = json.dumps([RECORD] * 3000)[:-1] + ', {"text": '
    with pytest.raises(data.DataError, match=rf"a.json:1: not valid .* column {len(start) + 1}\)"):
        list(data.read_texts(write(start + "oops}]", "a.json")))
