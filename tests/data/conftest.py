import json

import pytest

from spacy_lottery.data import ReadOptions, ReadReport, blank, read_docs


@pytest.fixture(scope="session")
def nlp():
    return blank("en")


@pytest.fixture(scope="session")
def zh():
    return blank("zh")


@pytest.fixture
def write(tmp_path):
    """Save text, bytes, or a list of records as JSONL."""

    def save(content, name="data.txt"):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="session")
def show():
    """A doc as its tokens, with entities as [New York|LOC] and unknown tokens as ?word."""

    def render(doc):
        words = [token.text if token.ent_iob else f"?{token.text}" for token in doc]
        for ent in doc.ents:
            words[ent.start] = f"[{words[ent.start]}"
            words[ent.end - 1] += f"|{ent.label_}]"
        return " ".join(words)

    return render


@pytest.fixture
def report():
    return ReadReport()


@pytest.fixture
def read(write, nlp, show, report):
    """Read a path, or content saved under a name that says nothing of its format."""

    def run(content, nlp=nlp, **options):
        path = write(content) if isinstance(content, str | bytes | list) else content
        return [show(doc) for doc in read_docs(path, nlp, ReadOptions(**options), report)]

    return run
