"""Tag schemes: IOB1, IOB2, IO, BILOU, BIOES, BMES and bare types, through one decoder.

spaCy's `iob_to_biluo` knows neither the last three nor unknown tags, and gives no position.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.records import Mention
from spacy_lottery.data.report import Finding, ReadReport

OUTSIDE, UNKNOWN, BARE = "O", "-", ""
UNTYPED = "ENTITY"  # the label for plain B and I

_PREFIXED = re.compile(r"([BILUESM])[-_](\S.*)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(\w.*)[-_]([BI])")


@lru_cache(maxsize=4096)
def parse_tag(tag: str) -> tuple[str, str]:
    """A tag's position in its entity (a scheme's letter, or one of the constants) and its label."""
    if tag in ("O", "o"):
        return OUTSIDE, ""
    if tag in ("-", "_", "?"):
        return UNKNOWN, ""
    if match := _PREFIXED.fullmatch(tag):
        return match[1].upper(), match[2]
    if match := _SUFFIXED.fullmatch(tag):
        return match[2], match[1]
    if tag in ("B", "I", "E", "S", "L", "U", "M"):
        return tag, UNTYPED
    return BARE, tag


def is_tag(value: str) -> bool:
    """Whether a value is unmistakably a tag, as a bare type or a dash is not."""
    return parse_tag(value)[0] not in (BARE, UNKNOWN)


class TagDecoder:
    """Turns one file's tags into entities. Which scheme it was is known only at the end."""

    def __init__(self) -> None:
        self._positions: set[str] = set()
        self._first_bare: tuple[str, str] | None = None
        self._opens_with_b = False
        self._stray = Finding()
        self._unclosed = Finding()

    def decode(self, tags: Sequence[str], places: Sequence[str]) -> tuple[list[Mention], list[int]]:
        """The entities, as token offsets, and the tokens whose tag is unknown."""
        spans: list[Mention] = []
        unknown = []
        start, current = 0, ""
        for i, tag in enumerate([*tags, OUTSIDE]):
            if tag == OUTSIDE and not current:
                continue
            position, label = parse_tag(tag)
            if position == UNKNOWN:
                unknown.append(i)
            elif position != OUTSIDE:
                self._check(position, tag, places[i])
            if not (label == current and position in ("I", "M", "L", "E", BARE)):
                if current:
                    spans.append((start, i, current))
                    self._unclosed.add(places[i - 1], quote(tags[i - 1]))
                if position in ("I", "M", "L", "E"):
                    self._stray.add(places[i], quote(tag))
                self._opens_with_b |= position == "B" and label != current
                start, current = i, label
            if position in ("L", "E", "U", "S"):
                spans.append((start, i + 1, current))
                current = ""
        return spans, unknown

    def finish(self, report: ReadReport) -> str | None:
        """Report the tags that broke the file's scheme, and name it."""
        seen, faults = self._positions, {}
        if seen & set("LUMES"):
            scheme = "BILOU" if seen & set("LU") else "BMES" if "M" in seen else "BIOES"
            faults = {"first": self._stray, "last": self._unclosed}
        elif self._opens_with_b:
            scheme, faults = "IOB2", {"first": self._stray}
        elif seen:
            scheme = "IOB1" if "B" in seen else "IO" if "I" in seen else "bare type"
        else:
            return None
        for edge, finding in faults.items():
            if finding.count:
                cause = f"entity kept although its {edge} tag is not valid {scheme}"
                report.repaired.setdefault(cause, Finding()).merge(finding)
        return scheme

    def _check(self, position: str, tag: str, place: str) -> None:
        self._positions.add(position)
        if position == BARE:
            if not any(map(str.isalpha, tag)) or tag[1:] in ("-", "_"):
                raise DataError(place, f"{quote(tag)} is not a tag. Use O, B-TYPE or I-TYPE.")
            self._first_bare = self._first_bare or (place, tag)
        if self._first_bare and len(self._positions) > 1:
            place, tag = self._first_bare
            raise DataError(
                place,
                f"{quote(tag)} has no prefix such as B- or I-, though other tags have."
                " Correct it, or remove the line if it is not data.",
            )
