"""Every damaged input gives a corpus or an error that names a file and a line.

For a longer search: FUZZ_ROUNDS=3000 pytest tests/data/test_fuzz.py
"""

import copy
import json
import os
import random
import re
import zlib

import pytest
import srsly
from spacy.tokens import DocBin

from spacy_lottery import data, labelling
from spacy_lottery.errors import LotteryError

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
TEXT = "Ann 😀 left New York."
SPAN = {"start": 0, "end": 3, "label": "PER", "text": "Ann"}
RESULT = {"result": [{"value": {"start": 0, "end": 3, "labels": ["PER"]}}]}
V2 = [{"orth": "Ann", "ner": "U-PER"}, {"orth": "left", "ner": "O"}]
LABELLED = {
    "a.conll": "-DOCSTART- O\n\n# text = Ann left\nAnn B-PER\nleft O\n\nNew B-LOC\nYork I-LOC\n",
    "a.csv": 'sentence_id,word,tag\n1,Ann,U-PER\n,",",O\n2,New,B-LOC\n2,York,L-LOC\n',
    "a.tsv": "1\tAnn\tNN\tPER\n2\tleft\tVB\tO\n\n1\t北\tNN\tLOC\n2\t京\tNN\tO\n",
    "a.iob": "Ann|NN|B-PER left|VB|O\nNew|B-LOC York|I-LOC\n",
    "a_text.txt": "Ann left\nNew York\n",
    "a_tags.txt": "B-PER O\nB-LOC I-LOC\n",
    "tokens.jsonl": [{"tokens": ["Ann", "left"], "ner_tags": [1, 0], "text": "Ann left"}],
    "v2.json": [{"paragraphs": [{"raw": "Ann left", "sentences": [{"tokens": V2}]}]}],
    "pairs.json": [[TEXT, {"entities": [[0, 3, "PER"], [11, 19, "LOC"]]}]],
    "prodigy.jsonl": [
        {"text": TEXT, "spans": [SPAN], "answer": "accept", "_input_hash": 1, "_view_id": "ner"},
        {"text": TEXT, "spans": [SPAN | {"user": 2}], "unknown": [[4, 5]], "_input_hash": 1},
    ],
    "studio.json": [{"id": 1, "data": {"text": TEXT}, "annotations": [RESULT, RESULT]}],
}
RAW = {
    "raw.txt": "Ann left\nNew York.\n\nShe said so.\n",
    "raw.csv": 'id,text\n1,"Ann left,\nNew York."\n2,She said so.\n',
    "raw.jsonl": [{"text": TEXT, "meta": {"id": 1}}, {"data": {"body": TEXT}}, TEXT],
    "raw.json": [{"text": TEXT}, TEXT],
}
TERMS = {
    "list.txt": 'Names:\n- Ann\n- "New York"\n# a comment\n- 1,2-DMH\n',
    "commas.txt": "Smith, John\n1,2-DMH\n",
    "headed.csv": 'term,label\nAnn,PER\n"York, New",LOC\n',
    "table.tsv": "Ann\tPER\nNew York\tLOC\nYork\tLOC\n",
}
TOKENS = [{"LOWER": {"IN": ["new"]}, "OP": "?"}, {"TEXT": {"REGEX": "^Y"}, "LENGTH": {">": 1}}]
PATTERNS = [{"label": "LOC", "pattern": TOKENS}, {"label": "PER", "pattern": "Ann"}]
MAPS = {
    "lines.txt": "O\nB-PER\n",
    "list.json": ["O", "B-PER"],
    "config.json": {"id2label": {"0": "O", "1": "B-PER"}},
    "numbers.json": {"O": 0, "B-PER": 1},
    "doccano.json": [{"id": 0, "text": "O"}, {"id": 1, "text": "B-PER"}],
}
PIECES = [
    *(piece.encode() for piece in "\n\r\t ,;|\"'#-_[]{}:\\0\0\x0b\x1c\x85\xa0\u2028\ufeff😀²İß"),
    *(b"\n\n", b"\xff", b"O", b"B-", b"I-X", b"-100", b"\\ud83d", b"-DOCSTART-", b"label", b'""'),
    *(b"9" * 5000, b"[" * 2000, b"x" * 300),
]
VALUES = [
    *(None, True, -1, 0, 5, 10**30, 1.5, float("nan"), float("inf")),
    *("", " ", "O", "7", "\ud83d", "a\nb", "\0", "(", "{9}", "{999999999}", "*", "IS_ALPHA"),
    *([], [[]], [None], [[0, 3]], [[9, 2]], [[-5, 99]], [0, 3, "X"], {}, {"": {}}, [{}], SPAN),
]
KEYS = ["text", "label", "labels", "data", "spans", "id", "tokens", "OP", "_", "FUZZY", "\ud83d"]


def with_bytes_changed(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        start, other = (rng.randint(0, len(content)) for _ in range(2))
        piece = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), content[other:][:20]])
        content[start : start + rng.choice([0, 0, 1, 3, 10, 1000])] = piece
    return bytes(content)


def with_a_value_changed(value, rng):
    keys = list(value) if isinstance(value, dict) else range(len(value))
    value, key = copy.copy(value), rng.choice(keys)
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.8:
        value[key] = with_a_value_changed(value[key], rng)
    elif rng.random() < 0.8 or isinstance(value, list):
        value[key] = rng.choice(VALUES)
    else:
        value[rng.choice(KEYS)] = value.pop(key)
    return value


def encoded(name, content, indent=None):
    if isinstance(content, str):
        return content.encode()
    if name.endswith(".jsonl"):
        return "".join(f"{json.dumps(record)}\n" for record in content).encode()
    return json.dumps(content, indent=indent).encode()


def variants(name, content):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        indent = rng.choice([None, 1])
        if isinstance(content, str) or rng.random() < 0.3:
            yield with_bytes_changed(encoded(name, content, indent), rng)
        else:
            yield encoded(name, with_a_value_changed(content, rng), indent)


def check(path, intact, damaged, use):
    path.write_bytes(intact)
    assert use(path)
    place, faults = re.compile(rf"{re.escape(str(path.parent))}/[\w.]+(:\d+|: holds no)"), {}
    for content in damaged:
        path.write_bytes(content)
        try:
            use(path)
        except Exception as error:
            if not (isinstance(error, LotteryError) and place.match(str(error))):
                faults.setdefault(repr(error)[:60], (error, content[:400]))
    assert not faults, "\n".join(f"{fault!r:.700}" for fault in faults.values())


@pytest.fixture
def convert(nlp, tmp_path):
    def run(path, label_map="O,B-PER"):
        docs = list(data.read_docs(path, nlp, data.ReadOptions(label_map=label_map)))
        for suffix in ("spacy", "jsonl", "conll"):
            data.write_docs(docs, tmp_path / f"out.{suffix}")
        return data.corpus_stats(docs).entities

    return run


@pytest.mark.parametrize("name", LABELLED)
def test_labelled_data(name, write, convert):
    for partner in ("a_text.txt", "a_tags.txt"):
        write(LABELLED[partner], partner)
    content = LABELLED[name]
    check(write("", name), encoded(name, content), variants(name, content), convert)


def test_docbins(write, nlp, convert):
    (doc,) = data.read_docs(
        write([{"text": "Ann left York", "spans": [[0, 3, "PER"], [9, 11, "LOC"]]}]), nlp
    )
    doc.spans["terms"] = list(doc.ents)
    intact, rng = DocBin(docs=[doc], store_user_data=True).to_bytes(), random.Random(0)

    def damaged():
        for _ in range(ROUNDS):
            yield with_bytes_changed(intact, rng)
            content = bytearray(zlib.decompress(intact))
            content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
            yield zlib.compress(content)
            value = rng.choice([value for value in VALUES if value not in (10**30, "\ud83d")])
            odd = doc.copy()
            odd.user_data[rng.choice(["unaligned", "spacy_lottery.fields"])] = value
            yield DocBin(docs=[odd], store_user_data=True).to_bytes()
            message = srsly.msgpack_loads(zlib.decompress(intact))
            yield zlib.compress(srsly.msgpack_dumps(message | {rng.choice(list(message)): value}))

    def use(path):
        return list(data.read_texts(path)) and convert(path)

    check(write("", "a.spacy"), intact, damaged(), use)


@pytest.mark.parametrize("name", RAW)
def test_raw_text(name, write, nlp):
    def use(path):
        return [nlp(text) for text in data.filter_texts(data.read_texts(path, wrapped=True))]

    check(write("", name), encoded(name, RAW[name]), variants(name, RAW[name]), use)


@pytest.mark.parametrize("name", [*TERMS, "patterns.jsonl"])
def test_terms_and_patterns(name, write, nlp):
    def use(path):
        value = f"PER={path}" if name.endswith(".txt") else path
        sources = labelling.load_sources(nlp, **{"terms" if name in TERMS else "patterns": [value]})
        (doc,) = labelling.apply_sources([nlp(f"{TEXT} Smith, John")], sources)
        return [span.label_ for group in doc.spans.values() for span in group]

    content = TERMS.get(name, PATTERNS)
    check(write("", name), encoded(name, content), variants(name, content), use)


@pytest.mark.parametrize("name", MAPS)
def test_label_maps(name, write, convert):
    corpus = write(LABELLED["tokens.jsonl"], "tokens.jsonl")
    intact, damaged = encoded(name, MAPS[name]), variants(name, MAPS[name])
    check(write("", name), intact, damaged, lambda path: convert(corpus, path))
