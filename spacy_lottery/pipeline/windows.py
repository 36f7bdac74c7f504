"""Cutting documents into the wordpiece windows that the encoder reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from spacy_lottery.pipeline import capitals

# A word with this noncharacter in front is read with the mask token for its first wordpiece.
MASK = "\ufdd0"

_STOPS = frozenset(Sentencizer.default_punct_chars)
_CLOSERS = frozenset(")]}»”’」』")
_QUOTES = frozenset("\"'")
_MIN_SENTENCE = 4  # a stop after fewer words more often ends an abbreviation or a list number
_MAX_WORD_PIECES = 16  # the start of a URL or hash says all that the rest would
_MAX_WORD_CHARS = 200
_CACHED_WORDS = 100_000


def sentence_starts(words: Sequence[str]) -> list[int]:
    """Where sentences start, by punctuation alone, so that spacing changes no result."""
    starts, stopped = [0], False
    open_quotes: set[str] = set()
    for i, word in enumerate(words):
        if word in _STOPS:
            after_initial = i > 0 and len(words[i - 1]) == 1 and words[i - 1].isupper()
            stopped = i - starts[-1] >= _MIN_SENTENCE and not after_initial
        elif stopped and word not in _CLOSERS and word not in open_quotes:
            if not word[0].islower() and len(words) - i > 1:
                starts.append(i)
                open_quotes.clear()
            stopped = False
        if word in _QUOTES:
            open_quotes ^= {word}
    return starts


@dataclass
class Windows:
    """One document's windows, joined end to end."""

    ids: NDArray[numpy.int64]  # (pieces,), special tokens included
    lengths: list[int]  # pieces in each window
    first: NDArray[numpy.int32]  # (tokens,): where in `ids` each token is read
    widths: NDArray[numpy.int32]  # (tokens,): its number of pieces, 0 for whitespace


class Windower:
    """Gives each sentence a window, and a sentence longer than `size` pieces several that overlap.

    Every word is spelt as if a space stood before it. Tokenised training text and raw text then
    look alike to the encoder, and a word's pieces can be cached. With `recase`, a stretch in
    capitals is read in ordinary case.
    """

    def __init__(self, tokenizer: Any, size: int, recase: bool = False) -> None:
        self.tokenizer, self._recase = tokenizer, recase
        marked = tokenizer("a", return_special_tokens_mask=True)
        content = [i for i, special in enumerate(marked["special_tokens_mask"]) if not special]
        self._prefix: list[int] = marked["input_ids"][: content[0]]
        self._suffix: list[int] = marked["input_ids"][content[-1] + 1 :]
        self._room = size - len(self._prefix) - len(self._suffix)
        self._pieces: dict[str, list[int]] = {}

    def __call__(self, docs: Sequence[Doc]) -> list[Windows]:
        texts = [[token.text for token in doc] for doc in docs]
        spelt = self._spell(word for text in texts for word in text)
        return [self._cut(text, spelt) for text in texts]

    def pieces(self, words: Sequence[str]) -> list[list[int]]:
        spelt = self._spell(words)
        return [spelt[word] for word in words]

    def _spell(self, words: Iterable[str]) -> dict[str, list[int]]:
        """The cache, with `words` in it. A full one is replaced, as a caller may still hold it."""
        if len(self._pieces) > _CACHED_WORDS:
            self._pieces = {}
        spelt = self._pieces
        new = [word for word in set(words) if word not in spelt]
        if not new:
            return spelt
        rows = self.tokenizer(
            [" " + word[:_MAX_WORD_CHARS].removeprefix(MASK) for word in new],
            add_special_tokens=False,
            split_special_tokens=True,
            verbose=False,
        )["input_ids"]
        limit = max(1, min(_MAX_WORD_PIECES, self._room // 4))
        for word, ids in zip(new, rows, strict=True):
            pieces = ids[:limit] or [self.tokenizer.unk_token_id or 0]
            if word.startswith(MASK) and self.tokenizer.mask_token_id is not None:
                pieces[0] = self.tokenizer.mask_token_id
            spelt[word] = pieces
        return spelt

    def _sentence(self, words: list[str], spelt: dict[str, list[int]]) -> list[list[int]]:
        pieces = [spelt[word] for word in words]
        if self._recase and (places := list(capitals.shouted(words))):
            lower = self.pieces([words[i].lower() for i in places])
            title = self.pieces([words[i].title() for i in places])
            for n, i in enumerate(places):
                pieces[i] = capitals.likeliest(lower[n], title[n], pieces[i])
        return pieces

    def _cut(self, tokens: list[str], spelt: dict[str, list[int]]) -> Windows:
        places = [i for i, token in enumerate(tokens) if not token.isspace()]
        words = [tokens[i] for i in places]
        ids: list[int] = []
        lengths: list[int] = []
        first = numpy.zeros(len(tokens), dtype=numpy.int32)
        widths = numpy.zeros(len(tokens), dtype=numpy.int32)
        for begin, end in pairwise([*sentence_starts(words), len(words)]):
            pieces = self._sentence(words[begin:end], spelt)
            widths[places[begin:end]] = sizes = [len(piece) for piece in pieces]
            for window, owned in self._slide(sizes):
                start = len(ids)
                ids += self._prefix
                for i in window:
                    if i in owned:
                        first[places[begin + i]] = len(ids)
                    ids += pieces[i]
                ids += self._suffix
                lengths.append(len(ids) - start)
        return Windows(numpy.array(ids, dtype=numpy.int64), lengths, first, widths)

    def _slide(self, widths: list[int]) -> Iterator[tuple[range, range]]:
        """Yield the words of each window, and those of them whose output is taken from it."""
        offsets = [0, *accumulate(widths)]
        margin = self._room // 6  # context on each side of the words that a window owns
        start = stop = done = 0
        while done < len(widths):
            while offsets[done] - offsets[start] > margin:
                start += 1
            while stop < len(widths) and offsets[stop + 1] - offsets[start] <= self._room:
                stop += 1
            owned = stop
            while stop < len(widths) and offsets[stop] - offsets[owned - 1] <= margin:
                owned -= 1
            yield range(start, stop), range(done, owned)
            done = owned
