"""A document's labels as the heads learn from them."""

from collections.abc import Sequence

import numpy
from numpy.typing import NDArray
from spacy.attrs import ORTH
from spacy.tokens import Doc
from spacy.training import Example

from spacy_lottery.errors import LotteryError

# In a reference document's user_data: the types that its corpus labels, if not all of them.
COVERS = "covers"


def word_mask(doc: Doc) -> NDArray[numpy.bool_]:
    """Which tokens are words. The heads never see whitespace."""
    strings = doc.vocab.strings
    return numpy.array([not strings[x].isspace() for x in doc.to_array(ORTH).tolist()], dtype=bool)


def allowed_tags(example: Example, labels: Sequence[str]) -> NDArray[numpy.bool_]:
    """Which BIO tags each word may have, as (words, 1 + 2 * types): O, B-0, I-0, B-1 and so on.

    A labelled word has one. An unknown word has all, and so teaches nothing. In a corpus that
    covers only some types, O also stands for each of the others.
    """
    index = {label: 1 + 2 * i for i, label in enumerate(labels)}
    covers = example.reference.user_data.get(COVERS, labels)
    outside = [True, *(label not in covers for label in labels for _ in "BI")]
    words = word_mask(example.predicted)
    allowed = numpy.zeros((len(words), len(outside)), dtype=bool)
    inside = False  # whether the current entity has had a word yet
    for row, tag, is_word in zip(allowed, example.get_aligned_ner(), words, strict=True):
        if tag is None or tag == "-":
            row[:], inside = True, False
        elif tag == "O" or not tag[2:]:
            row[:], inside = outside, False
        elif tag[2:] in index:
            row[index[tag[2:]] + inside] = True
            inside = tag[0] in "BI" and (inside or bool(is_word))
        else:
            raise LotteryError(
                f"The data has the label {tag[2:]!r}, but the model only {', '.join(labels)}. "
                "`spacy-lottery init-model --from` carries a model over to new labels."
            )
    return allowed[words]
