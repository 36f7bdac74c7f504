"""Tables of terms and labels, in either order and with or without a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from spacy_lottery.data import DataError, ReadReport
from spacy_lottery.data.errors import quote
from spacy_lottery.data.labels import check_label
from spacy_lottery.labelling.rows import (
    SAMPLE_SIZE,
    Row,
    drop_headings,
    read_rows,
    separator_shares,
)

TERM_HEADING = re.compile(
    r"(entity[ _-]?)?(term|text|name|word|phrase|keyword|pattern|mention)s?|entity|entities", re.I
)
_LABEL_HEADING = re.compile(
    r"((entity|ent|ner)[ _-]?)?(label|type|tag|class|category)s?|entity|ner", re.I
)
_LABEL_SHAPES: tuple[Callable[[str], bool], ...] = (
    lambda cell: " " not in cell,
    str.isupper,
    lambda cell: cell[0].isupper(),
)
_ADD_HEADER = "Add a header row that names the columns 'term' and 'label'."


def read_term_table(path: Path, report: ReadReport) -> Iterator[tuple[str, str]]:
    """Yield (term, label) pairs, and add to `report` how the table was understood."""
    shares = separator_shares(path)
    rows = read_rows(path, max(shares, key=shares.__getitem__))
    sample = list(islice(rows, SAMPLE_SIZE))
    if not sample:
        return
    if 2 * sum(len(row.filled) > 1 for row in sample) < min(len(sample), 10):
        line = next(row.line for row in sample if len(row.filled) == 1)
        raise DataError(
            f"{path}:{line}",
            "expected a term and a label divided by a tab, comma or semicolon. "
            f"For one term a line, name the label: LABEL={path}",
        )
    start, term_at, label_at = _find_header(sample) or _guess_columns(sample, path, report)
    drop_headings(sample[:start], path, report)
    width = max(len(sample[start - 1].cells) if start else 0, term_at + 1, label_at + 1)
    labels = _LabelCheck(path)
    for line, cells in chain(sample[start:], rows):
        if any(cells[width:]):
            problem = "too many columns. Put a term that holds the separator in double quotes."
            raise DataError(f"{path}:{line}", problem)
        if len(cells) <= max(term_at, label_at) or not (cells[term_at] and cells[label_at]):
            problem = f"expected a term and a label but found {quote(cells)}."
            raise DataError(f"{path}:{line}", problem)
        yield cells[term_at], labels.check(cells[label_at], line)


def _find_header(sample: list[Row]) -> tuple[int, int, int] | None:
    """The first data row, the term column and the label column, if a header names them."""
    seen = Counter(cell for row in sample for cell in row.filled)
    full = [index for index, row in enumerate(sample[:20]) if len(row.filled) > 1]
    for index in full:
        cells = dict(enumerate(sample[index].cells))
        terms = [at for at, cell in cells.items() if TERM_HEADING.fullmatch(cell)]
        labels = [at for at, cell in cells.items() if _LABEL_HEADING.fullmatch(cell)]
        pairs = [(term, label) for term in terms for label in labels if term != label]
        filled = [at for at, cell in cells.items() if cell]
        # One known name will do, as in "drug,label", unless the row could be data.
        if index == full[0] and len(filled) == 2 and all(seen[cells[at]] == 1 for at in filled):
            pairs += [(sum(filled) - label, label) for label in labels]
        if pairs:
            return index + 1, *pairs[0]
    return None


def _guess_columns(sample: list[Row], path: Path, report: ReadReport) -> tuple[int, int, int]:
    start = next(index for index, row in enumerate(sample) if len(row.filled) > 1)
    first = sample[start]
    place = f"{path}:{first.line}"
    columns = [at for at, cell in enumerate(first.cells) if cell]
    pairs = [row.filled for row in sample[start:] if len(row.filled) == 2]
    if 2 * len(pairs) < len(sample) - start:
        raise DataError(place, f"expected two columns. {_ADD_HEADER}")
    if len(columns) > 2:
        columns = [0, 1]  # The row is reported as ragged when it is read.
    side = _label_side([pair[0] for pair in pairs], [pair[1] for pair in pairs])
    if side is None:
        raise DataError(place, f"cannot tell which column holds the labels. {_ADD_HEADER}")
    counts = Counter(pair[side] for pair in pairs)
    if counts[pairs[0][side]] == 1:
        report.note(
            f"{place}: read {pairs[0][1 - side]!r} as a term with the label "
            f"{pairs[0][side]!r}. Is that wrong? {_ADD_HEADER}"
        )
    return start, columns[1 - side], columns[side]


def _label_side(left: list[str], right: list[str]) -> int | None:
    """Labels repeat. In a table too short to show that, their shape must point one way only."""
    distinct = [len(set(left)), len(set(right))]
    fewer = distinct.index(min(distinct))
    if 3 * min(distinct) <= max(distinct):
        return fewer
    if min(distinct) > 30:
        return None
    sides = {fewer} if distinct[0] != distinct[1] else set()
    for shape in _LABEL_SHAPES:
        fits = [all(map(shape, column)) for column in (left, right)]
        if fits[0] != fits[1]:
            sides.add(fits.index(True))
    return sides.pop() if len(sides) == 1 else None


class _LabelCheck:
    """Stops at a label that is a number, or a second spelling of one seen earlier."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.known: dict[str, str] = {}
        self.first: dict[str, tuple[str, int]] = {}

    def check(self, cell: str, line: int) -> str:
        if cell not in self.known:
            place = f"{self.path}:{line}"
            label = check_label(unicodedata.normalize("NFKC", cell), place)
            if not any(char.isalpha() for char in label):
                raise DataError(place, f"{label!r} is not a label name. {_ADD_HEADER}")
            key = "".join(filter(str.isalnum, label.casefold()))
            other, other_line = self.first.setdefault(key, (label, line))
            if other != label:
                problem = f"the label {label!r} is spelled {other!r} on line {other_line}"
                raise DataError(place, f"{problem}. Use one spelling.")
            self.known[cell] = label
        return self.known[cell]
