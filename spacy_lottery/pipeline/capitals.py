"""Finding text in capitals, which a cased encoder reads badly and in twice as many wordpieces."""

import re
from collections.abc import Iterator, Sequence

# Four words with no punctuation between them are hardly ever a list of acronyms.
_SHOUTING = "AAAA"
_NO_LOWER_CASE = re.compile("[^a]+")


def shouted(words: Sequence[str]) -> Iterator[int]:
    """The indices of the words of a sentence that are in capitals as all their neighbours are."""
    kinds = "".join("A" if w.isupper() else "-" if w == w.upper() else "a" for w in words)
    for run in _NO_LOWER_CASE.finditer(kinds):
        if _SHOUTING in run[0]:
            yield from (i for i in range(*run.span()) if kinds[i] == "A")


def likeliest(lower: list[int], title: list[int], upper: list[int]) -> list[int]:
    """Of a word's spellings in wordpieces, the one that ordinary text would have.

    Vocabularies number their pieces by frequency. A word that has no piece of its own is a name.
    """
    return min((pieces for pieces in (lower, title, upper) if len(pieces) == 1), default=title)
