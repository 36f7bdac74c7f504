"""Tiny saved pipelines that find entities, for `optimize` and `distill` to start from."""

import spacy
from pipeline.building import make_nlp, scramble
from tiny import EXAMPLE

from spacy_lottery import data
from spacy_lottery.training.pipelines import identity

TEXTS = (EXAMPLE / "raw.txt").read_text(encoding="utf-8").splitlines()
STALE = 0.987654  # a figure of the teacher's, which nothing made from it may claim


def save_teacher(folder, encoder, head="softmax"):
    nlp = scramble(make_nlp(encoder, head), std=0.3)
    about = {"recipe": "supervised", "scored_on": "test", "calibration": {"test_error": STALE}}
    nlp.meta |= identity(**about) | {"performance": dict.fromkeys(["ents_f"], STALE)}
    nlp.to_disk(folder)
    return folder


def save_predictions(path, teacher, texts):
    """Gold data on which the teacher is perfect, so that F1 there is agreement with it."""
    data.write_docs(spacy.load(teacher).pipe(texts), path)
    return path


def entities(docs):
    return [[(e.start, e.end, e.label_) for e in doc.ents] for doc in docs]


def stored_text(folder):
    return "".join(
        (folder / x).read_text() for x in ("meta.json", "README.md", "vocab/strings.json")
    )
