"""A doc's tokens as plain lists. Making a `Token` for each costs more than tokenising the text."""

from typing import Any

from spacy.attrs import IDX, LENGTH, ORTH, SPACY
from spacy.tokens import Doc

UNKNOWN, INSIDE, OUTSIDE, BEGINS = range(4)  # the values of ENT_IOB


def token_columns(doc: Doc, *attrs: int) -> list[list[int]]:
    """For each of `spacy.attrs`, its value at every token."""
    array: Any = doc.to_array(list(attrs))  # spaCy annotates it as floats
    return array.reshape(len(doc), len(attrs)).T.tolist()


def token_edges(doc: Doc) -> tuple[list[int], list[int]]:
    """The character at which each token starts, and that at which it ends."""
    starts, lengths = token_columns(doc, IDX, LENGTH)
    return starts, [start + length for start, length in zip(starts, lengths, strict=True)]


def doc_text(doc: Doc) -> str:
    """`doc.text`, but faster."""
    strings, rows = doc.vocab.strings, doc.to_array([ORTH, SPACY]).tolist()
    return "".join([strings[word] + " " if space else strings[word] for word, space in rows])
