"""Term lists as a source of weak labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy
from marisa_trie import LABEL_ORDER, Trie
from spacy.tokens import Doc, Span

from spacy_lottery.errors import LotteryError
from spacy_lottery.labelling.sources import BATCH_SIZE, keep_longest
from spacy_lottery.labelling.spelling import CASE_RULES, Case, drop_idle_spaces, normalise

_TOKEN: list[int | str] = ["ORTH", "SPACY", "IS_SPACE"]


class TermSource:
    """Finds (term, label) pairs in text, on token boundaries and across line breaks.

    Terms are compared as strings and never tokenised, which is where a PhraseMatcher spends its
    start-up. A match can only begin at a token, so one trie look-up a token finds them all.
    """

    def __init__(self, terms: Iterable[tuple[str, str]], case: Case = "smart") -> None:
        if case not in CASE_RULES:
            raise LotteryError(f"Case must be one of {', '.join(CASE_RULES)}, not {case!r}.")
        self.case = case
        self.labels: set[str] = set()
        self.missed_by_case: Counter[str] = Counter()
        # Lines of "spelling, tab, label". A million small lists in their place would cost
        # seconds, as the garbage collector walks them again and again.
        self._entries: dict[str, str] = {}
        for term, label in terms:
            if spelling := normalise(term):
                key = spelling.casefold()
                self._entries[key] = f"{self._entries.get(key, '')}{spelling}\t{label}\n"
                self.labels.add(label)
        # The defaults give a smaller trie, but take twice as long to build.
        self._trie = Trie(self._entries, num_tries=1, order=LABEL_ORDER)
        self._longest = max(map(len, self._entries), default=0)

    def __len__(self) -> int:
        """The number of terms that differ in more than case and spacing."""
        return len(self._entries)

    def find(self, docs: Sequence[Doc]) -> Iterator[list[Span]]:
        return (keep_longest(self.matches(doc)) for doc in docs)

    def matches(self, doc: Doc) -> Iterator[Span]:
        """Every match, overlapping ones included."""
        text, starts, ends = _searchable(doc, doc.to_array(_TOKEN).tobytes())
        accepts = CASE_RULES[self.case]
        for offset, start in starts.items():
            for key in self._trie.prefixes(text[offset : offset + self._longest]):
                if (end := ends.get(offset + len(key))) is None:
                    continue
                found = normalise(doc[start:end].text)
                entries = (line.split("\t", 1) for line in self._entries[key].splitlines())
                labels = {label for term, label in entries if accepts(term, found)}
                if not labels:
                    self.missed_by_case[found] += 1
                yield from (Span(doc, start, end, label) for label in labels)


@lru_cache(maxsize=30_000)
def _fold(word: str) -> str:
    return normalise(word).casefold()


@lru_cache(maxsize=BATCH_SIZE)  # every list searches the same batch
def _searchable(doc: Doc, tokens: bytes) -> tuple[str, dict[int, int], dict[int, int]]:
    """The case-folded normal text, and the token that starts or ends at each offset in it.

    `tokens` are part of the cache's key, since a document can be retokenised.
    """
    rows = numpy.frombuffer(tokens, numpy.uint64).reshape(-1, len(_TOKEN)).tolist()
    strings = doc.vocab.strings
    words = [_fold(strings[orth]) for orth, _, _ in rows]
    spaced = "".join(f"{w} " if row[1] or row[2] else w for w, row in zip(words, rows, strict=True))
    text = drop_idle_spaces(" ".join(spaced.split()))
    starts, ends, offset = {}, {}, 0
    for index, word in enumerate(words):
        if word:
            offset += text[offset] == " "
            starts[offset] = index
            offset += len(word)
            ends[offset] = index + 1
    return text, starts, ends
