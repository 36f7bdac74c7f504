"""Span offsets, which Python tools count in characters and browser tools in UTF-16 units."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from operator import ne
from typing import NamedTuple

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.records import Mention
from spacy_lottery.data.source import Source

_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_PROOF = 10  # an impossible reading, counted in word edges


class RawSpan(NamedTuple):
    start: int
    end: int
    label: str
    text: str | None  # what the tool says the span covers


class OffsetReader:
    """Checks one file's offsets and converts them to characters.

    The units differ only after an emoji or another character beyond U+FFFF. There the only
    possible reading is taken, or else the one that has fitted the file's words better so far.
    """

    def __init__(self, source: Source) -> None:
        self._report = source.report
        self._fixed = source.options.offsets
        self._lead = 0  # of UTF-16 over characters

    def read(self, text: str, spans: list[RawSpan], place: str) -> list[Mention]:
        if _second_units(text) and (converted := _from_utf16(text, spans)) != spans:
            unit = self._fixed or self._unit(text, spans, converted, place)
            if unit == "utf-16":
                self._report.repair("offsets converted from UTF-16 units", place)
                for span, new in zip(spans, converted, strict=True):
                    if min(new.start, new.end) < 0:
                        raise _impossible(span, text, place)
                spans = converted
        for span in spans:
            if not 0 <= span.start <= span.end <= len(text):
                raise _impossible(span, text, place)
            if not _matches(span, text):
                raise DataError(
                    place,
                    f"the offsets {span.start} to {span.end} cover"
                    f" {quote(text[span.start : span.end])}, but the span says {quote(span.text)}."
                    " Correct them, or export again if the text was edited after labelling.",
                )
        return [(span.start, span.end, span.label) for span in spans]

    def _unit(self, text: str, spans: list[RawSpan], converted: list[RawSpan], place: str) -> str:
        plain, utf16 = _fit(text, spans), _fit(text, converted)
        if utf16 is None or plain is None:
            if plain != utf16:
                self._lead += _PROOF if plain is None else -_PROOF
            return "characters" if utf16 is None else "utf-16"
        self._lead += utf16 - plain
        differences = map(ne, _covered(text, spans), _covered(text, converted), strict=True)
        if not self._lead and any(differences):
            raise DataError(
                place,
                f"cannot tell whether the offsets in {quote(text)} count an emoji as one or two."
                " Pass --offsets characters or --offsets utf-16.",
            )
        return "utf-16" if self._lead > 0 else "characters"


@lru_cache(maxsize=1)  # each annotation of a text asks
def _second_units(text: str) -> list[int]:
    """The UTF-16 offsets that lie in the middle of a character."""
    return [match.end() + i for i, match in enumerate(_TWO_UNITS.finditer(text))]


def _from_utf16(text: str, spans: list[RawSpan]) -> list[RawSpan]:
    """An offset that is outside the text, or in the middle of a character, becomes -1."""
    seconds = _second_units(text)

    def index(unit: int) -> int:
        before = bisect_left(seconds, unit)
        inside = 0 <= unit - before <= len(text) and seconds[before : before + 1] != [unit]
        return unit - before if inside else -1

    return [span._replace(start=index(span.start), end=index(span.end)) for span in spans]


def _fit(text: str, spans: list[RawSpan]) -> int | None:
    """How well span edges agree with word edges, or None if a span is impossible."""
    if not all(0 <= s.start <= s.end <= len(text) and _matches(s, text) for s in spans):
        return None

    def at(index: int) -> str:
        return text[index] if 0 <= index < len(text) else " "

    edges = [(at(s.start - 1), at(s.start)) for s in spans]
    edges += [(at(s.end), at(s.end - 1)) for s in spans]
    return sum(
        -1 if inner.isspace() else 0 if not inner.isalnum() else -1 if outer.isalnum() else 1
        for outer, inner in edges
    )


def _covered(text: str, spans: list[RawSpan]) -> Iterator[str]:
    return (text[span.start : span.end].strip() for span in spans)


def _matches(span: RawSpan, text: str) -> bool:
    if not span.text:
        return True
    covered = text[span.start : span.end].casefold().split()
    # Label Studio writes a line break inside a span as a backslash and an n.
    return any(covered == s.casefold().split() for s in (span.text, span.text.replace("\\n", " ")))


def _impossible(span: RawSpan, text: str, place: str) -> DataError:
    return DataError(
        place,
        f"the offsets {span.start} to {span.end} ({span.label}) are impossible in a text of"
        f" {len(text)} characters. They count from 0, and the end is exclusive.",
    )
