"""spaCy's `.iob` format: one sentence a line, each token as word|tag or word|pos|tag."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.files import read_lines
from spacy_lottery.data.records import Record
from spacy_lottery.data.source import Source
from spacy_lottery.data.tags import is_tag


def is_inline(path: Path) -> bool:
    lines = [line for _, line in islice(read_lines(path), 50) if "\t" not in line]
    items = [item for line in lines for item in line.split()]
    tagged = sum("|" in item and is_tag(item.rpartition("|")[2]) for item in items)
    return 2 * tagged > len(items)


def read_inline(source: Source) -> Iterator[Record]:
    source.description = "one sentence a line, as word|tag"
    lines = [(f"{source.path}:{n}", s.split()) for n, s in read_lines(source.path) if s.strip()]
    if lines and all(len(items) == 1 for _, items in lines):
        problem = "every line has one token. If this is a column file, separate columns by tabs."
        raise DataError(lines[0][0], problem)
    for place, items in lines:
        # A word may hold bars of its own, so count the fields where they are fewest.
        bars = min(item.count("|") for item in items)
        if not bars:
            item = next(item for item in items if "|" not in item)
            raise DataError(place, f"{quote(item)} has no tag. Write each token as word|tag.")
        fields = [item.rsplit("|", bars) for item in items]
        yield source.tagged([f[0] for f in fields], [f[-1] for f in fields], [place] * len(items))
