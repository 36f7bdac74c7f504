"""The predictions of an earlier stage's model, kept on disk for the later stages that need them."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy
import spacy
import torch
from numpy.typing import NDArray
from spacy.tokens import Doc

from spacy_lottery import data
from spacy_lottery.environment import sharers
from spacy_lottery.training.corpus import predict_scores
from spacy_lottery.training.folders import DONE, PREDICTIONS


def teacher_scores(teacher: str, docs: Sequence[Doc], keep: bool = True) -> NDArray[numpy.float32]:
    """(words, tags), from the pipeline at `teacher`.

    They are kept in its stage's folder, which is cleared when that stage is redone. Processes that
    share the pass keep nothing, since they might not all see the file in time.
    """
    path = _place(Path(teacher), docs) if keep and sharers.get() is None else None
    if path and path.is_file():
        try:
            return numpy.load(path)
        except ValueError, EOFError:
            raise data.DataError(path, "this file is damaged. Delete it.") from None
    with torch.random.fork_rng([]):  # so that a stage draws the same numbers with or without a file
        nlp = spacy.load(Path(teacher))
    scores = numpy.concatenate([values.cpu().numpy() for values, _ in predict_scores(nlp, docs)])
    if path:
        with data.replacing(path) as scratch, scratch.open("wb") as file:
            numpy.save(file, scores)
    return scores


def _place(teacher: Path, docs: Sequence[Doc]) -> Path | None:
    """None for any pipeline but a stage's own, such as those that `spacy train` puts beside it."""
    if teacher.name != "model" or not (teacher.parent / DONE).is_file():
        return None
    texts = json.dumps([[token.text for token in doc] for doc in docs])
    return teacher.parent / PREDICTIONS / f"{hashlib.sha256(texts.encode()).hexdigest()}.npy"
