"""Term lists as a source of weak labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from marisa_trie import Trie
from spacy.tokens import Doc, Span

from spacy_lottery.errors import LotteryError
from spacy_lottery.labelling.sources import keep_longest
from spacy_lottery.labelling.spelling import CASE_RULES, Case, drop_idle_spaces, normalise

_normalise_word = lru_cache(maxsize=100_000)(normalise)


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
        self._entries: dict[str, list[tuple[str, str]]] = {}
        for term, label in terms:
            if spelling := normalise(term):
                self._entries.setdefault(spelling.casefold(), []).append((spelling, label))
                self.labels.add(label)
        self._trie = Trie(self._entries)
        self._longest = max(map(len, self._entries), default=0)

    def __len__(self) -> int:
        """The number of terms that differ in more than case and spacing."""
        return len(self._entries)

    def find(self, docs: Sequence[Doc]) -> Iterator[list[Span]]:
        return (keep_longest(self.matches(doc)) for doc in docs)

    def matches(self, doc: Doc) -> Iterator[Span]:
        """Every match, overlapping ones included."""
        text, starts, ends = _searchable(doc)
        accepts = CASE_RULES[self.case]
        for offset, start in starts.items():
            for key in self._trie.prefixes(text[offset : offset + self._longest]):
                if (end := ends.get(offset + len(key))) is None:
                    continue
                found = normalise(doc[start:end].text)
                labels = {label for term, label in self._entries[key] if accepts(term, found)}
                if not labels:
                    self.missed_by_case[found] += 1
                yield from (Span(doc, start, end, label) for label in labels)


def _searchable(doc: Doc) -> tuple[str, dict[int, int], dict[int, int]]:
    """The case-folded normal text, and the token that starts or ends at each offset in it."""
    words = [_normalise_word(token.text).casefold() for token in doc]
    spaced = "".join(
        word + " " * bool(token.whitespace_ or token.is_space)
        for word, token in zip(words, doc, strict=True)
    )
    text = drop_idle_spaces(" ".join(spaced.split()))
    starts, ends, offset = {}, {}, 0
    for index, word in enumerate(words):
        if word:
            offset += text[offset] == " "
            starts[offset] = index
            offset += len(word)
            ends[offset] = index + 1
    return text, starts, ends
