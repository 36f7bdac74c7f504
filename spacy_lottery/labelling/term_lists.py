"""Files of one term a line, whose label is given from outside."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from spacy_lottery.data import DataError, ReadReport
from spacy_lottery.labelling.rows import (
    SAMPLE_SIZE,
    Row,
    drop_headings,
    read_rows,
    separator_shares,
)
from spacy_lottery.labelling.term_tables import TERM_HEADING

_DECORATED = re.compile(r"(?:[-*•]|\d+[.)])\s+(.+)|['‘“](.+)['’”]")  # bullets, typed quotes
_HEADING_ROWS = 3


def read_term_list(path: Path, label: str, report: ReadReport) -> Iterator[tuple[str, str]]:
    """Yield (term, label) pairs, and add to `report` what was skipped or is in doubt."""
    # Chemical names hold commas, so a mark is a separator only if nearly every line has it.
    shares = separator_shares(path)
    separator = next((mark for mark, share in shares.items() if share > 0.9), "\t")
    rows = read_rows(path, separator)
    sample = list(islice(rows, SAMPLE_SIZE))
    if separator == "," and path.suffix.lower() != ".csv" and _commas_are_inside_terms(sample):
        report.note(f"{path}: read each line as one term, commas included.")
        rows = read_rows(path, "\t")
        sample = list(islice(rows, SAMPLE_SIZE))
    sample = _skip_heading(sample, label, path, report)
    decorated = 2 * sum(bool(_DECORATED.fullmatch(row.filled[0])) for row in sample) > len(sample)
    for row in chain(sample, rows):
        cells = row.cells if len(row.cells) == 1 else row.filled
        if len(cells) > 1:
            raise DataError(
                f"{path}:{row.line}",
                f"expected one term a line but found {len(cells)} columns. If this is a "
                "table of terms and labels, give it without LABEL=. If the line is one term, "
                "put it in double quotes.",
            )
        inner = _DECORATED.fullmatch(cells[0]) if decorated else None
        yield (inner[1] or inner[2] if inner else cells[0]), label


def _commas_are_inside_terms(sample: list[Row]) -> bool:
    """True of "1,2-DMH" and "Smith, John"; not of one long line, or of a column that repeats."""
    if len(sample) == 1:
        return any(cell[0].isdigit() for cell in sample[0].filled)
    return all(len({row.filled[side] for row in sample}) > len(sample) / 2 for side in (0, -1))


def _skip_heading(sample: list[Row], label: str, path: Path, report: ReadReport) -> list[Row]:
    """Drop a column name, and a title above it. Left in, "name" would be a frequent false hit."""
    own_names = {name.casefold() + end for name in (label, path.stem) for end in ("", "s")}
    for index, row in enumerate(sample[:_HEADING_ROWS]):
        text = row.filled[0]
        # Under single words on the lines just above, "name" is one more term.
        at_top = row.line > sample[0].line + index or all(" " in r.cells[0] for r in sample[:index])
        if at_top and len(row.filled) == 1 and (text.endswith(":") or TERM_HEADING.fullmatch(text)):
            drop_headings(sample[: index + 1], path, report)
            return sample[index + 1 :]
    if len(sample) > 2:
        first, second, third = sample[:3]
        set_apart = second.line - first.line > third.line - second.line
        # "virus" may head a list of viruses as its title or as its first term.
        if set_apart or first.filled[0].casefold() in own_names:
            report.note(
                f"{path}:{first.line}: read {first.filled[0]!r} as a term. "
                "If it is a title, start the line with '# '."
            )
    return sample
