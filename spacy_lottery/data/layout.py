"""Finding a column file's separator, and which columns hold tokens, tags and sentence numbers."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.files import read_lines, sample_lines
from spacy_lottery.data.label_map import INTEGER
from spacy_lottery.data.source import Source
from spacy_lottery.data.tags import is_tag, parse_tag

DOCSTART = re.compile(r"[\W\d_]*doc[-_]?start(?![^\W_])", re.IGNORECASE)

_SAMPLE_LINES = 5000
_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", " ": "spaces"}  # by preference
_SPACES = re.compile("[ \t]+")  # not `str.split`: a token may hold a no-break space
_LETTER = re.compile(r"[^\W\d_]")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_CHUNKS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "NC", "VC", "PC"}
_TOKEN_HEADING = re.compile(r"(token|word|form|text|orth)s?", re.IGNORECASE)
_TAG_HEADING = re.compile(
    r"(ner?|bio|iob2?|entity|gold)?[-_ ]?(tag|label|type|class)?s?", re.IGNORECASE
)
_SENTENCE_HEADING = re.compile(r"sent(ence)?[-_ ]?(id|idx|no|num|number|#)?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. `tags` holds the values seen in the tag column."""

    separator: str
    width: int
    token: int
    tag: int
    sentence: int | None
    header: list[str] | None
    tags: frozenset[str]

    def fits(self, cells: list[str]) -> bool:
        """Whether these could be a token's cells, and not the words of a comment or a title."""
        return len(cells) == self.width and (
            cells[self.tag] in self.tags
            or is_tag(cells[self.tag])
            or (self.separator != " " and " " not in cells[0])
        )

    def __str__(self) -> str:
        return (
            f"{self.width} columns separated by {_SEPARATORS[self.separator]},"
            f" tokens in column {self.token + 1}, tags in column {self.tag + 1}"
        )


def split_row(line: str, separator: str) -> list[str]:
    """A row's cells, without the empty ones at its end."""
    if separator == " ":
        cells = _SPACES.split(line.strip(" \t"))
    elif separator == "\t" or '"' not in line or len(line) > csv.field_size_limit():
        cells = line.split(separator)
        # A quotation mark is mostly a token here, so undo only what must be a spreadsheet's.
        if '"' in line:
            every = all(_QUOTED.fullmatch(cell) for cell in cells if cell)
            cells = [
                match[1].replace('""', '"')
                if (match := _QUOTED.fullmatch(cell)) and (every or '""' in match[1])
                else cell
                for cell in cells
            ]
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_layout(source: Source) -> Layout | None:
    """Judge by the start of the file. None if that has no rows."""
    lines = ((n, s) for n, s in read_lines(source.path) if s.strip() and not DOCSTART.match(s))
    sample = sample_lines(lines, _SAMPLE_LINES)
    sample = [(n, s) for n, s in sample if not s.startswith("#")] or sample
    if not sample:
        return None

    def is_number(cell: str) -> bool:
        return bool(source.labels.source and INTEGER.fullmatch(cell))

    def quality(rows: list[list[str]]) -> tuple[int, int]:
        tagged = sum(any(map(is_tag, row)) or any(map(is_number, row)) for row in rows)
        return tagged, 0 if tagged else len(rows)

    tables = {sep: _table([line for _, line in sample], sep) for sep in _SEPARATORS}
    separator = max(tables, key=lambda sep: quality(tables[sep]))
    rows = tables[separator]
    place = f"{source.path}:{sample[0][0]}"
    header = next((row for row in rows[:5] if _is_header(row)), None)
    columns = list(zip(*(row for row in rows if row != header), strict=True))
    if header and not columns:
        return None
    tag = _chosen(source.options.tag_column, len(columns), place)
    token = _chosen(source.options.token_column, len(columns), place)
    for tag_like in (is_tag, is_number):
        if tag is None:
            tag = _tag_column(columns, token, tag_like, source)
    if tag is None:
        raise DataError(
            place,
            f"found no column of tags such as O and B-PER in {quote(sample[0][1])} or after it."
            " Pass --tag-column, --label-map for integer tags, or --tags-file if the tags are in"
            " another file. Raw text needs `label` first.",
        )
    sentence = _headed(header, _SENTENCE_HEADING)
    if token is None:
        token = _headed(header, _TOKEN_HEADING)
    if token is None:
        token = _token_column(columns, {tag, sentence})
    if token == tag:
        raise DataError(place, "tokens and tags cannot share a column. Check --token-column.")
    return Layout(separator, len(columns), token, tag, sentence, header, frozenset(columns[tag]))


def _table(lines: list[str], separator: str) -> list[list[str]]:
    """The rows of the commonest width, by preference among those with a tag."""
    rows = [row for line in lines if len(row := split_row(line, separator)) > 1]
    widths = Counter(map(len, [row for row in rows if any(map(is_tag, row))] or rows))
    width = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == width]


def _is_header(row: list[str]) -> bool:
    named = all(_headed(row, name) is not None for name in (_TOKEN_HEADING, _TAG_HEADING))
    return named and not any(map(is_tag, row))


def _headed(header: list[str] | None, name: re.Pattern[str]) -> int | None:
    return next((i for i, cell in enumerate(header or ()) if cell and name.fullmatch(cell)), None)


def _chosen(column: int | None, width: int, place: str) -> int | None:
    if column is not None and abs(column) > width:
        raise DataError(place, f"there is no column {column}: the rows have {width or 1}.")
    return column and (column - 1 if column > 0 else width + column)


def _tag_column(
    columns: list[tuple[str, ...]],
    token: int | None,
    tag_like: Callable[[str], bool],
    source: Source,
) -> int | None:
    labels = {
        i: [label for cell in column if (label := parse_tag(cell)[1])]
        for i, column in enumerate(columns)
        if i != token
    }
    shares = {
        i: sum(map(tag_like, columns[i])) / len(columns[i])
        for i, found in labels.items()
        if 2 * sum(label in _CHUNKS for label in found) <= len(found) or len(columns) == 2
    }
    best = max(shares.values(), default=0)
    # Bare types are known only by the O between them, and raw text has a stray O or I too.
    if best < 0.1:
        return None
    close = [i for i, share in shares.items() if share >= 0.6 * best]
    if tag_like is not is_tag:
        return close[-1]  # numbers further left count the tokens or sentences
    # Of two entity columns, the fuller is the outer layer of a nested annotation.
    tag = max(close, key=lambda i: ("O" in columns[i], shares[i], len(labels[i]), i))
    for other in close:
        if other != tag and labels[other]:
            source.report.note(
                f"Warning: column {other + 1} of {source.path} holds tags too."
                f" To read those, pass --tag-column {other + 1}."
            )
    return tag


def _token_column(columns: list[tuple[str, ...]], taken: set[int | None]) -> int:
    """The first column of words: not numbers, and not an id that many rows share."""
    free = [i for i in range(len(columns)) if i not in taken] or [0]
    variety = {i: len({cell for cell in columns[i] if _LETTER.search(cell)}) for i in free}
    most = max(variety.values())
    return next(i for i in free if 2 * variety[i] >= most)
