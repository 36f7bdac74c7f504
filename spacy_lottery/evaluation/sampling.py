"""Samples that bound the time of a model's pass over a corpus."""

import random
from collections.abc import Sequence

from spacy.tokens import Doc


def sample_words(docs: Sequence[Doc], words: int) -> list[Doc]:
    """Random documents, in their order, with about this many words. It is always the same draw."""
    chosen = []
    for index in random.Random(0).sample(range(len(docs)), len(docs)):
        if words <= 0:
            break
        chosen.append(index)
        words -= len(docs[index])
    return [docs[index] for index in sorted(chosen)]
