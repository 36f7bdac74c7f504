"""Term files as rows of cells, however a spreadsheet or a person has saved them."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spacy_lottery.data import DataError, ReadReport, read_lines
from spacy_lottery.data.files import sample_lines

SEPARATORS = "\t;,|"  # on a tie, the one least likely to be part of a term comes first
SAMPLE_SIZE = 1000
_TRAILING = SEPARATORS + " "
_UNCLOSED = re.compile('"[^"]*')


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


def read_rows(path: Path, separator: str) -> Iterator[Row]:
    """Every row that holds something, unquoted and trimmed."""
    for line, text in _content_lines(path):
        cells = _split(text, separator)
        if '"' in text and text.count('"') % 2 and any(_UNCLOSED.fullmatch(c) for c in cells):
            problem = "a quotation mark is not closed. Keep each term on one line."
            raise DataError(f"{path}:{line}", problem)
        if any(cells):
            yield Row(line, cells)


def separator_shares(path: Path) -> dict[str, float]:
    """For each separator, the share of the first lines that it divides into cells."""
    lines = [text for _, text in sample_lines(_content_lines(path), SAMPLE_SIZE)]
    return {
        separator: sum(len(_split(text, separator)) > 1 for text in lines) / max(len(lines), 1)
        for separator in SEPARATORS
    }


def drop_headings(rows: list[Row], path: Path, report: ReadReport) -> None:
    for row in rows:
        report.drop("title or header row", f"{path}:{row.line}", repr(" ".join(row.filled)))


def _content_lines(path: Path) -> Iterator[tuple[int, str]]:
    for line, text in read_lines(path):
        text = text.rstrip(_TRAILING)
        # "#metoo" is a term, and "# drugs" a comment. Excel reads "sep=" as a directive.
        if text.strip("#") and not text.startswith(("# ", "## ", "```", "sep=")):
            yield line, text


def _split(text: str, separator: str) -> list[str]:
    # Line by line, so that one stray quotation mark cannot swallow the rest of the file.
    if '"' in text:
        try:
            reader = csv.reader(
                [text.strip(" ")], delimiter=separator, skipinitialspace=True, strict=True
            )
            return [cell.strip() for cell in next(reader)]
        except csv.Error:
            pass  # Not quoting: the marks are part of the term.
    return list(map(str.strip, text.split(separator))) if separator in text else [text.strip()]
