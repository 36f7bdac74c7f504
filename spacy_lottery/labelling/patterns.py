"""spaCy pattern files as a source of weak labels."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.matcher import Matcher
from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from spacy_lottery.data import DataError, ReadReport, limits
from spacy_lottery.data.json_values import read_json_values
from spacy_lottery.data.labels import check_label
from spacy_lottery.data.records import valid_text
from spacy_lottery.labelling.sources import bare_copy, keep_longest
from spacy_lottery.labelling.terms import TermSource


class PatternSource:
    """A JSONL file in the entity ruler's format. As there, phrases match in their own case."""

    def __init__(self, path: Path, nlp: Language) -> None:
        self.path = path
        self.labels: set[str] = set()
        self._patterns: list[tuple[str, Any]] = []
        self._matcher: Matcher | None = None
        phrases = []
        for place, label, pattern in _read_patterns(path):
            self.labels.add(label)
            if isinstance(pattern, str):
                # Repaired as a text is, so that the two still match.
                phrases.append((valid_text(pattern, place, ReadReport()), label))
                continue
            limits.REPEATS.check(_most_repeats(pattern), place)
            try:
                # Tried alone, so that a pattern that needs a tagger is reported with its line.
                trial = Matcher(nlp.vocab, validate=True)
                trial.add(label, [pattern])
                trial(nlp.make_doc("a"))
            except Exception as error:  # spaCy's schema lets through much that its Matcher fails on
                raise DataError(place, f"cannot use this pattern: {error}") from None
            self._patterns.append((label, pattern))
        if not self.labels:
            raise DataError(path, "holds no pattern. Check the file.")
        self._phrases = TermSource(phrases, "exact")

    def find(self, docs: Sequence[Doc]) -> Iterator[list[Span]]:
        for doc in docs:
            yield keep_longest([*self._token_matches(doc), *self._phrases.matches(doc)])

    def _token_matches(self, doc: Doc) -> Iterator[Span]:
        if not self._patterns:
            return
        # A line break is a token to the Matcher, and would cut a match in two.
        kept = [token.i for token in doc if not token.is_space]
        for label, start, end in self._matcher_for(doc.vocab)(bare_copy(doc, kept)):
            if start < end:
                yield Span(doc, kept[start], kept[end - 1] + 1, label)

    def _matcher_for(self, vocab: Vocab) -> Matcher:
        """A Matcher looks words and labels up in its own vocabulary, which `label` renews."""
        if self._matcher is None or self._matcher.vocab is not vocab:  # type: ignore[attr-defined]
            self._matcher = Matcher(vocab, validate=False)
            for label, pattern in self._patterns:
                self._matcher.add(label, [pattern])
        return self._matcher


def _most_repeats(pattern: list[Any]) -> int:
    """The Matcher makes n copies of a token whose OP is {n}."""
    tokens = [token for token in pattern if isinstance(token, dict)]
    operators = [value for token in tokens for key, value in token.items() if key.upper() == "OP"]
    return max(map(int, re.findall(r"\d{1,9}", str(operators))), default=0)


def _read_patterns(path: Path) -> Iterator[tuple[str, str, Any]]:
    for place, record in read_json_values(path):
        match record:
            case {"label": str(label), "pattern": str(pattern) | list(pattern)} if label:
                yield place, check_label(label, place), pattern
            case _:
                raise DataError(place, 'expected an object with a "label" and a "pattern".')
