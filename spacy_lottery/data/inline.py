"""spaCy's `.iob` format: one sentence a line, each token as word|tag or word|pos|tag."""

from collections.abc import Iterator
from pathlib import Path

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.files import read_lines, sample_lines
from spacy_lottery.data.records import Record
from spacy_lottery.data.source import Source
from spacy_lottery.data.tags import is_tag


def is_inline(path: Path) -> bool:
    lines = [line for _, line in sample_lines(read_lines(path), 50) if "\t" not in line]
    items = [item for line in lines for item in line.split()]
    tagged = sum("|" in item and is_tag(item.rpartition("|")[2]) for item in items)
    return 2 * tagged > len(items)


def read_inline(source: Source) -> Iterator[Record]:
    source.description = "one sentence a line, as word|tag"
    lines = _lines(source.path)
    if all(len(items) == 1 for _, items in _lines(source.path)) and (first := next(lines, None)):
        problem = "every line has one token. If this is a column file, separate columns by tabs."
        raise DataError(first[0], problem)
    for place, items in lines:
        # A word may hold bars of its own, so count the fields where they are fewest.
        bars = min(item.count("|") for item in items)
        if not bars:
            item = next(item for item in items if "|" not in item)
            raise DataError(place, f"{quote(item)} has no tag. Write each token as word|tag.")
        fields = [item.rsplit("|", bars) for item in items]
        yield source.tagged([f[0] for f in fields], [f[-1] for f in fields], [place] * len(items))


def _lines(path: Path) -> Iterator[tuple[str, list[str]]]:
    return ((f"{path}:{n}", items) for n, line in read_lines(path) if (items := line.split()))
