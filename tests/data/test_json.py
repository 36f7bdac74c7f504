import json

import pytest

from spacy_lottery.data import DataError, read_docs

TEXT = "Ann saw New York."
EXPECTED = "[Ann|PER] saw [New York|LOC] ."
TRIPLES = [[0, 3, "PER"], [8, 16, "LOC"]]
WORDS = ["Ann", "saw", "New", "York", "."]
TAGS = ["B-PER", "O", "B-LOC", "I-LOC", "O"]
NAMES = ["O", "B-PER", "B-LOC", "I-LOC"]


def spans(triples=TRIPLES, keys=("start", "end", "label"), **extra):
    return [dict(zip(keys, triple, strict=True)) | extra for triple in triples]


def annotation(triples=TRIPLES, **extra):
    values = [{"start": start, "end": end, "labels": [label]} for start, end, label in triples]
    return {"result": [{"value": value} for value in values] + [{"type": "relation"}], **extra}


@pytest.mark.parametrize("layout", ["lines", "array", "indented"])
@pytest.mark.parametrize(
    "record",
    [
        {"tokens": WORDS, "tags": ["NNP"] * 5, "ner_tags": TAGS},
        {"text": TEXT, "spans": spans(), "answer": "accept", "tokens": [{"text": "Ann"}]},
        {"id": 1, "text": TEXT, "label": TRIPLES, "data": {"from": "web"}},
        {"Text": TEXT, "Entities": spans(keys=("start_offset", "end_offset", "label"))},
        {"id": 1, "data": {"note": TEXT}, "annotations": [annotation()]},
        {"text": TEXT, "mine": [r["value"] for r in annotation()["result"][:2]]},
        [TEXT, {"entities": TRIPLES}],
    ],
)
def test_exports(read, record, layout):
    indent = 2 if layout == "indented" else None
    assert read([record] if layout == "lines" else json.dumps([record], indent=indent)) == [
        EXPECTED
    ]


def test_spacy_v2_keeps_sentences_and_raw_spacing(write, nlp, show):
    sentences = [[("Hi", "O"), ("!", "-")], [("Ann", "U-PER"), ("ran", "O"), (".", "O")]]
    tokens = [{"tokens": [{"orth": w, "ner": t} for w, t in words]} for words in sentences]
    path = write(json.dumps([{"paragraphs": [{"raw": "Hi! Ann ran.", "sentences": tokens}]}]))
    assert [(doc.text, show(doc)) for doc in read_docs(path, nlp)] == [
        ("Hi!", "Hi ?!"),
        ("Ann ran.", "[Ann|PER] ran ."),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(NAMES),
        json.dumps({name: i for i, name in reversed(list(enumerate(NAMES)))}),
        json.dumps({"id2label": dict(enumerate(NAMES))}),
        "\n".join(NAMES),
    ],
)
def test_label_map_files(read, write, saved):
    records = [{"tokens": WORDS, "ner_tags": [1, -100, 2, 3, 0]}]
    assert read(records, label_map=write(saved, "names")) == [EXPECTED.replace("saw", "?saw")]


def test_bond_uses_the_map_beside_it(read, write, report):
    content = json.dumps([{"str_words": WORDS, "words": [7] * 5, "tags": [1, 0, 2, 3, 0]}])
    with pytest.raises(DataError, match=r":1: record 1: the tag 1 is a number.*--label-map"):
        read(content)
    write(json.dumps({name: i for i, name in enumerate(NAMES)}), "tag_to_id.json")
    assert read(content) == [EXPECTED]
    assert "tag_to_id.json" in str(report)
    with pytest.raises(DataError, match="no name for 2"):
        read(content, label_map=["O", "B-PER"])


def test_only_accepted_answers_are_gold(read, report):
    records = [{"text": TEXT, "spans": spans(), "answer": a} for a in ("reject", "ignore")]
    records.append({"text": "No names", "answer": " Accept"})
    records.append({"text": TEXT, "spans": spans()[:1], "answer": "accept", "_view_id": "ner"})
    assert read(records) == ["No names", "[Ann|PER] ?saw ?New ?York ?."]
    assert list(report.dropped) == ["answer is 'reject'", "answer is 'ignore'"]


def test_annotations_of_one_text_are_put_to_a_vote(read, report):
    votes = [TRIPLES, [[0, 4, "PER"], [12, 16, "LOC"]], [[0, 3, "PER"]]]
    records = [{"text": TEXT, "_input_hash": 5, "spans": spans(vote)} for vote in votes]
    assert read(records) == ["[Ann|PER] saw ?New ?York ."]
    assert report.dropped["annotations disagree on the span"].count == 2


def test_label_studio_prefers_ground_truth_and_skips_what_is_not_done(read, report):
    tasks = [
        [annotation([]), annotation([]), annotation(ground_truth=True)],
        [annotation([], was_cancelled=True), annotation()],
        [],
    ]
    records = [
        {"id": i, "data": {"text": TEXT}, "annotations": task, "predictions": [annotation()]}
        for i, task in enumerate(tasks)
    ]
    assert read(records) == [EXPECTED, EXPECTED]
    assert report.dropped["task was skipped or never annotated"].count == 1


@pytest.mark.parametrize("start", [3, 5])
def test_offsets_in_characters_or_utf16(read, start):
    records = [{"text": "😀😀 Anna ran off", "label": [[start, start + 4, "PER"]]}]
    assert read(records) == ["😀 😀 [Anna|PER] ran off"]


def test_ambiguous_offsets_need_an_option(read, zh):
    records = [{"text": "😀我在北京住了", "label": [[4, 6, "LOC"]]}]
    with pytest.raises(DataError, match=r":1: cannot tell .* --offsets"):
        read(records, zh)
    assert read(records, zh, offsets="utf-16") == ["😀 我 在 [北 京|LOC] 住 了"]


@pytest.mark.parametrize(
    ("triples", "expected", "cause"),
    [
        ([[7, 12, "LOC"]], "Ann saw [New|LOC] York .", "Repaired 1: whitespace trimmed"),
        ([[4, 11, "X"], [8, 16, "LOC"]], "Ann ?saw [New York|LOC] .", "Dropped 1: span overlaps"),
        ([[0, 3, "A"], [0, 3, "B"]], "?Ann saw New York .", "Dropped 2: span has more than one"),
        ([[9, 16, "LOC"]], "Ann saw ?New ?York .", "Dropped 1: span starts or ends inside"),
        ([[0, 3, None]], "?Ann saw New York .", "Dropped 1: span has no label"),
        ([[3, 4, "X"]], "Ann saw New York .", "Dropped 1: span is empty"),
    ],
)
def test_span_repairs(read, report, triples, expected, cause):
    assert read([{"text": TEXT, "label": triples}]) == [expected]
    assert cause in str(report)
    assert "data.txt:1: " in str(report)


def test_half_an_emoji(read):
    assert read([{"text": "Ann \ud83d", "label": TRIPLES[:1]}]) == ["[Ann|PER] \ufffd"]


def test_report_stays_small(read, report):
    read([{"text": TEXT, "label": [[1, 3, "PER"]]}] * 200)
    assert "Dropped 200" in str(report)
    assert str(report).endswith("and 195 more")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "Ann", "label": [[0, 9, "PER"]]}', "offsets 0 to 9 .* are impossible"),
        ('{"text": "Ann", "label": [[2, 1, "PER"]]}', "impossible"),
        ('{"text": "Ann", "label": [[-1, 1, "PER"]]}', "impossible"),
        ('{"text": "Ann", "label": [[0, "x", "PER"]]}', "cannot read the span"),
        ('{"text": "An", "spans": [{"start": 0, "end": 2, "label": "A", "text": "Bo"}]}', "says"),
        ('{"text": "Ann", "label": "positive"}', "should be a list of spans"),
        ('{"text": "Ann", "answer": "maybe"}', "answer 'maybe' is unknown"),
        ('{"tokens": ["Ann"], "ner_tags": []}', "0 tags for 1 tokens"),
        ('{"label": []}', 'no string under "text"'),
        ('{"text": "Ann"', "not valid JSON"),
        ("7", "not a record"),
    ],
)
def test_errors_name_line_and_cause(read, line, message):
    with pytest.raises(DataError, match=rf"data\.txt:3: .*{message}"):
        read(f'{{"text": "Fine", "label": []}}\n\n{line}\n')


def test_raw_text_is_not_taken_for_a_corpus_without_entities(read):
    with pytest.raises(DataError, match=":1: no record has labels"):
        read([{"text": TEXT}])


def test_lines_are_counted_inside_an_array(read):
    with pytest.raises(DataError, match=r"data\.txt:3: the offsets"):
        read('[\n{"text": "a", "label": []},\n{"text": "b", "label": [[0, 2, "X"]]}\n]')
