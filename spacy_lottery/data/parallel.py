"""Parallel files: one sentence a line in one file, and its tags on that line of another."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from spacy_lottery.data.errors import DataError
from spacy_lottery.data.files import read_lines, sample_lines
from spacy_lottery.data.label_map import INTEGER
from spacy_lottery.data.layout import DOCSTART
from spacy_lottery.data.records import Record
from spacy_lottery.data.source import Source
from spacy_lottery.data.tags import is_tag

# What comes before the role pairs the files: train_text.txt goes with train_label_true.txt.
_TEXT_NAME = re.compile(r"(|.*[-_.])(?:texts?|words|tokens|sentences|in)(?:\.txt)?", re.IGNORECASE)
_TAGS_NAME = re.compile(r"(|.*[-_.])(?:labels?|tags?|out)(?:[-_][^.]*)?(?:\.txt)?", re.IGNORECASE)
_WORD = re.compile("[^ \t]+")


def is_parallel(path: Path) -> bool:
    return _holds_tags(path) or bool(_tag_files(path))


def partner_files(path: Path) -> list[Path]:
    """The files beside this one that could be its text, or its tags."""
    return _partners(path, _TEXT_NAME, _TAGS_NAME) + _partners(path, _TAGS_NAME, _TEXT_NAME)


def read_parallel(source: Source) -> Iterator[Record]:
    text_path, tags_path = _pair(source)
    source.description = f"parallel files, text in {text_path.name} and tags in {tags_path.name}"
    lines = zip_longest(read_lines(text_path), read_lines(tags_path), fillvalue=(0, ""))
    for number, ((_, text), (_, tag_line)) in enumerate(lines, 1):
        words, tags = _WORD.findall(text), tag_line.split()
        place = f"{tags_path}:{number}"
        if len(words) != len(tags):
            raise DataError(
                place,
                f"{len(tags)} tags for the {len(words)} tokens of {text_path}:{number}."
                " Each line needs one tag for each space-separated token.",
            )
        if words and not (len(words) == 1 and DOCSTART.match(text)):
            yield source.tagged(words, tags, [place] * len(words))


def _pair(source: Source) -> tuple[Path, Path]:
    path = source.path
    if source.options.tags_file:
        return path, Path(source.options.tags_file)
    given_tags = not _TEXT_NAME.fullmatch(path.name) and (
        _holds_tags(path) or bool(_TAGS_NAME.fullmatch(path.name))
    )
    found = _partners(path, _TAGS_NAME, _TEXT_NAME) if given_tags else _tag_files(path)
    if len(found) != 1:
        role = "text" if given_tags else "tags"
        names = ", ".join(partner.name for partner in found)
        raise DataError(
            f"{path}:1",
            (f"its {role} could be any of {names}." if found else f"found no {role} file for it.")
            + " Give `convert` the text file, and the tags file with --tags-file.",
        )
    return (found[0], path) if given_tags else (path, found[0])


def _tag_files(text_path: Path) -> list[Path]:
    return [path for path in _partners(text_path, _TEXT_NAME, _TAGS_NAME) if _holds_tags(path)]


def _partners(path: Path, own: re.Pattern[str], other: re.Pattern[str]) -> list[Path]:
    if not (name := own.fullmatch(path.name)):
        return []
    return [
        sibling
        for sibling in sorted(path.parent.iterdir())
        if (match := other.fullmatch(sibling.name)) and match[1] == name[1] and sibling.is_file()
    ]


def _holds_tags(path: Path) -> bool:
    """Whether the file is all tags, or mostly so and named to go with a text file."""
    rows = [row for _, line in sample_lines(read_lines(path), 200) if (row := line.split())]
    cells = [cell for row in rows for cell in row]
    tags = sum(is_tag(cell) or bool(INTEGER.fullmatch(cell)) for cell in cells)
    if _partners(path, _TAGS_NAME, _TEXT_NAME):
        # Bare types look like words. In a column file, though, rows are all of one width.
        return tags > len(cells) * (0.2 if len(set(map(len, rows))) > 3 else 0.7)
    return tags == len(cells) and any(len(row) != 2 for row in rows)
