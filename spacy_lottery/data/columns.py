"""Column files: one token a row, and an empty row between sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from spacy_lottery.data import limits
from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.files import read_lines
from spacy_lottery.data.layout import DOCSTART, Layout, find_layout, split_row
from spacy_lottery.data.records import Record
from spacy_lottery.data.source import Source
from spacy_lottery.data.tags import BARE, is_tag, parse_tag

_TEXT_COMMENT = re.compile(r"#\s*text\s*=\s*(.*)")
_MAX_TITLE_LINES = 10
_SUSPECT_LENGTH = 1000


def read_columns(source: Source) -> Iterator[Record]:
    layout = find_layout(source)
    if layout is None:
        return
    skipped: Counter[str] = Counter()
    for rows, original in _sentences(source, layout, skipped):
        words, tags, places = zip(*rows, strict=True)
        if len(rows) > _SUSPECT_LENGTH:
            source.report.note(
                f"Warning: {source.path} has a sentence of over {_SUSPECT_LENGTH} tokens."
                " Sentences are separated by empty rows, or by a column headed sentence_id."
            )
        yield source.tagged(words, tags, places, original)
    counts = (f"{count} {kind} lines skipped" for kind, count in skipped.items())
    source.description = ", ".join([str(layout), *counts])


def _sentences(
    source: Source, layout: Layout, skipped: Counter[str]
) -> Iterator[tuple[list[tuple[str, str, str]], str | None]]:
    """Each sentence's (token, tag, place) rows, and its `# text =` comment."""
    title_end = _title_end(source, layout)
    rows: list[tuple[str, str, str]] = []
    original: str | None = None
    sentence_id: str | None = None
    name, size = str(source.path), 0
    for number, line in read_lines(source.path):
        place = f"{name}:{number}"
        cells = split_row(line, layout.separator)
        if line.startswith("#") and not layout.fits(cells) and (not rows or line[1:2] == " "):
            if comment := _TEXT_COMMENT.match(line):
                original = comment[1]
            skipped["comment"] += 1
            continue
        is_row = bool(cells)
        if DOCSTART.match(cells[layout.token] if len(cells) == layout.width else line):
            skipped["-DOCSTART-"] += 1
            is_row = False
        if is_row and (number <= title_end or cells == layout.header):
            source.report.drop("title or header row", place, quote(line))
            is_row = False
        if is_row and len(cells) != layout.width:
            raise DataError(
                place,
                f"expected {layout.width} columns but found {len(cells)} in {quote(line)}. Give"
                " the row its missing cell, or separate columns by tabs if a token holds a space.",
            )
        previous_id = sentence_id
        if is_row and layout.sentence is not None:
            sentence_id = cells[layout.sentence] or sentence_id
        if rows and (not is_row or sentence_id != previous_id):
            yield rows, original
            rows, original, size = [], None, 0
        if is_row:
            rows.append((cells[layout.token], cells[layout.tag], place))
            size += len(line)
            if len(rows) > _SUSPECT_LENGTH or size > limits.RECORD.most:
                limits.SENTENCE.check(len(rows), rows[0][2])
                limits.RECORD.check(size, rows[0][2])
    if rows:
        yield rows, original


def _title_end(source: Source, layout: Layout) -> int:
    """The last line of any title: rows without a tag, set off by a header or an empty row.

    With nothing between it and the data, such a row may be a token that lost its tag.
    """
    prefixed = any(is_tag(tag) and tag.upper() != "O" for tag in layout.tags)
    end = 0
    for number, line in islice(read_lines(source.path), _MAX_TITLE_LINES):
        cells = split_row(line, layout.separator)
        if not cells or cells == layout.header or DOCSTART.match(line):
            end = number
        elif any(map(is_tag, cells)) or (
            layout.fits(cells) and not (prefixed and parse_tag(cells[layout.tag])[0] == BARE)
        ):
            break
    return end
