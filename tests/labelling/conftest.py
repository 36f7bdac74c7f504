import json
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_lottery import data


@pytest.fixture(scope="session")
def nlp():
    return spacy.blank("en")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, nlp):
    """Work in an empty folder, and build the English tokenizer once for all the tests."""
    monkeypatch.chdir(tmp_path)
    blank = data.blank
    monkeypatch.setattr(
        data,
        "blank",
        lambda lang: (
            type(nlp)(nlp.vocab, create_tokenizer=lambda _: nlp.tokenizer)
            if lang == "en"
            else blank(lang)
        ),
    )


@pytest.fixture
def write():
    def write(name, content):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode())
        return name

    return write


@pytest.fixture
def saved(nlp):
    return lambda path="out.spacy": list(DocBin().from_disk(path).get_docs(nlp.vocab))


@pytest.fixture
def label(cli, write, saved):
    """Run `label` on one text, and return its entities as "text/LABEL"."""

    def label(text, *args):
        write("text.jsonl", json.dumps({"text": text}))
        label.output = cli("label", "text.jsonl", "out.spacy", *args)
        return [f"{ent.text}/{ent.label_}" for ent in saved()[0].ents]

    return label
