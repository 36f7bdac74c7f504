"""Files in and out: numbered lines, folders, and writes that cannot damage anything."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from spacy_lottery.data import limits
from spacy_lottery.data.errors import DataError
from spacy_lottery.data.report import ReadReport

# Undecodable bytes arrive as these surrogates, and UTF-16 with no byte order mark as NULs.
_NOT_UTF8 = re.compile("[\x00\udc80-\udcff]")
_SAMPLE_CHARACTERS = 2_000_000


def read_lines(path: str | Path, limit: limits.Limit = limits.LINE) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 file, numbered from 1 and without their endings."""
    for number, piece in read_pieces(path, limit.most + 2):  # a byte order mark may take one
        line = piece.rstrip("\n")
        if len(line) > limit.most:
            raise limit.error(f"{path}:{number}")
        yield number, line


def read_pieces(path: str | Path, size: int) -> Iterator[tuple[int, str]]:
    """Numbered lines with their endings. One of over `size` characters comes in several pieces."""
    _require(Path(path))
    number, column = 1, 0
    with Path(path).open(encoding="utf-8-sig", errors="surrogateescape") as file:
        while piece := file.readline(size):
            if bad := _NOT_UTF8.search(piece):
                raise DataError(
                    f"{path}:{number}",
                    f"not UTF-8 text (byte 0x{ord(bad[0]) & 0xFF:02x} at column"
                    f" {column + bad.end()}). Save the file as plain text in UTF-8.",
                )
            # Files joined with `cat` keep their byte order marks.
            yield number, piece if column else piece.lstrip("\ufeff")
            number, column = (number + 1, 0) if piece[-1] == "\n" else (number, column + size)


def sample_lines(lines: Iterable[tuple[int, str]], count: int) -> list[tuple[int, str]]:
    """The first lines, to judge a file by. Of long lines there are fewer than `count`."""
    sample, size = [], 0
    for number, line in islice(lines, count):
        sample.append((number, line))
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    return sample


def input_files(path: Path, suffixes: Collection[str], report: ReadReport) -> list[Path]:
    """The file itself, or in name order the visible files under a folder that have a suffix."""
    if not path.is_dir():
        _require(path)
        return [path]
    files = []
    for file in sorted(path.rglob("*")):
        if file.is_dir() or any(part.startswith(".") for part in file.relative_to(path).parts):
            continue
        if file.suffix.lower() in suffixes:
            files.append(file)
        else:
            report.drop(f"file in the folder is not {' or '.join(suffixes)}", file)
    if not files:
        raise DataError(path, f"this folder has no {' or '.join(suffixes)} file. Name a file.")
    return files


def check_output(output: str | Path, *inputs: str | Path | None) -> None:
    """Refuse an output that is one of the inputs, or that a second run would read as input."""
    target = Path(output).resolve()
    for source in (Path(name) for name in inputs if name):
        if not os.path.exists(source):  # noqa: PTH110 - Path.exists raises on a long label map
            continue
        if target.exists() and target.samefile(source):
            raise DataError(output, "this is also an input. Write to another path.")
        if target.is_relative_to(source.resolve()):
            raise DataError(output, f"this is inside the input {source}. Write to another folder.")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    if target.is_dir():
        raise DataError(path, "this is a folder. Name the file to write.")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def _require(path: Path) -> None:
    if not path.exists():
        raise DataError(path, "no such file or folder. Check the path.")
    if not path.is_file():
        # Readers look at the start of a file first, which would use up a pipe.
        raise DataError(path, "not a regular file. Save the data to a file and name that.")


def read_json(path: Path) -> Any:
    """A file that `write_json` wrote."""
    try:
        return json.loads(path.read_bytes())
    except ValueError, RecursionError:
        raise DataError(path, "this file is damaged. Restore it, or start a new run.") from None


def write_json(path: Path, value: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")
