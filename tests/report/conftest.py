import json
import shutil

import pytest
import spacy
from tiny import EXAMPLE

from spacy_lottery import data
from spacy_lottery.cli import app


def call(*args):
    app([str(arg) for arg in args], standalone_mode=False)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Small parts of the example, and weak data from a copy of its term lists."""
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(EXAMPLE / "terms", folder / "terms")
    nlp = data.blank("en")
    clean, test = (list(data.read_docs(EXAMPLE / f"{x}.conll", nlp)) for x in ("clean", "test"))
    parts = {"clean": clean[:32], "dev": test[:30], "test": test[30:60], "other": test[60:90]}
    for name, docs in parts.items():
        data.write_docs(docs, folder / f"{name}.conll")
    lines = (EXAMPLE / "raw.txt").read_text().splitlines()
    (folder / "raw.txt").write_text("\n".join(lines[:60]))
    call("label", folder / "raw.txt", folder / "weak.spacy", "--terms", folder / "terms")
    return folder


@pytest.fixture(scope="session")
def trained(files, encoder):
    """A finished run of the default recipe. Tests that change it take `run`."""
    gold = [f"--{role}={files / role}.conll" for role in ("clean", "dev", "test")]
    options = f"--weak={files / 'weak.spacy'}", f"--encoder={encoder}", "--set=*.budget.epochs=1"
    call("train", *gold, *options, "--output", files / "run")
    return files / "run"


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


@pytest.fixture(scope="session")
def ruler():
    """A pipeline that finds the given {text: label}."""

    def make(terms):
        nlp = spacy.blank("xx")
        patterns = [{"pattern": text, "label": label} for text, label in terms.items()]
        nlp.add_pipe("entity_ruler").add_patterns(patterns)
        return nlp

    return make


@pytest.fixture
def evaluate(cli, tmp_path):
    """Run `evaluate --report`, and return the figures."""

    def run(model, gold, *args):
        cli("evaluate", model, gold, "--report", tmp_path / "page.html", *args)
        return json.loads((tmp_path / "page.json").read_text())

    return run
