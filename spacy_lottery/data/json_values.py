"""The records of a JSON or JSONL file, each with its place."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from spacy_lottery.data import limits
from spacy_lottery.data.errors import DataError
from spacy_lottery.data.files import read_lines, read_pieces

# A bracket alone is not enough: it may be a column file's first token, or open a raw sentence.
_OPENING = re.compile(r'\s*(\[\s*)*(\{\s*("[^"\n]*"\s*:|\})|\[\s*"[^\n]*",\s*\{|\[\s*\]\s*$)')
# An array of records, and not the one record that is ["text", {...}].
_ARRAY = re.compile(r'\s*\[\s*([\[{]|"(?:[^"\\]++|\\.)*+"\s*,\s*")')
_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BETWEEN = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder()
_BLOCK = 1 << 16  # characters that are read at a time
_LONGEST_LITERAL = 16  # such as an escaped emoji, which fails at its start if it is cut


def is_json(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES:
        return True
    return bool(_OPENING.match(_first_lines(path, 6, limits.LINE.most)))


def read_json_values(path: Path) -> Iterator[tuple[str, Any]]:
    """One value a line, an array, or values over several lines. One record is held at a time."""
    first = _first_lines(path, 1, _BLOCK)
    if len(first) > _BLOCK // 2 and _ARRAY.match(first):
        yield from _Scanner(path).values(numbered=True)
        return
    started = False
    for number, line in read_lines(path, limits.RECORD):
        if not line.strip():
            continue
        place = f"{path}:{number}"
        try:
            value = parse_json(line, place)
        except json.JSONDecodeError as error:
            if started:
                raise _invalid(place, error.msg, error.colno) from None
            yield from _Scanner(path).values(numbered=False)
            return
        started = True
        if isinstance(value, list) and not _is_pair(value):
            yield from ((f"{place}: record {i}", item) for i, item in enumerate(value, 1))
        else:
            yield place, value


def parse_json(text: str, place: str) -> Any:
    """`json.loads` within our limits. The caller knows best where a `JSONDecodeError` lies."""
    value, end = _decode(text, len(text) - len(text.lstrip()), place)
    if text[end:].strip():
        raise json.JSONDecodeError("Extra data", text, len(text) - len(text[end:].lstrip()))
    return value


def _decode(text: str, start: int, place: str) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise limits.DEPTH.error(place) from None
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise DataError(place, "a number has thousands of digits. Put it in quotes.") from None
    if text.count("[", start, end) + text.count("{", start, end) > limits.DEPTH.most:
        limits.DEPTH.check(_depth(value), place)
    return value, end


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return depth


def _first_lines(path: Path, count: int, size: int) -> str:
    """At most `size` characters of the first lines that hold something."""
    text = ""
    for piece in islice((piece for _, piece in read_pieces(path, size) if piece.strip()), count):
        if len(text := text + piece) >= size:
            break
    return text


def _is_pair(value: list[Any]) -> bool:
    """Whether a list is one record, as spaCy's examples write it: [text, {"entities": ...}]."""
    return len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], dict)


class _Scanner:
    """A window that moves over JSON whose records are not one to a line."""

    def __init__(self, path: Path) -> None:
        self._path, self._pieces = path, read_pieces(path, _BLOCK)
        self._text, self._position = "", 0
        self._line = 1  # at the position
        self._column = 0  # at the window's start

    def values(self, numbered: bool) -> Iterator[tuple[str, Any]]:
        """numbered: a place counts the records too, since many share a line."""
        has_arrays, in_array, count = self._peek() == "[", False, 0
        last = f"{self._path}:{self._line}"
        while mark := self._peek():
            if has_arrays and mark == ("]" if in_array else "["):
                self._move(self._position + 1)
                in_array, count = not in_array, 0
                continue
            count += 1
            last = f"{self._path}:{self._line}" + (f": record {count}" if numbered else "")
            yield last, self._value(last, in_array)
        if in_array:
            raise DataError(last, "the JSON array is not closed. Export the file again.")

    def _peek(self) -> str:
        """Go to the next value or bracket, and return its first character, if there is one."""
        while gap := _BETWEEN.match(self._text, self._position):
            self._move(gap.end())
            if self._position < len(self._text) or not self._widen():
                break
        return self._text[self._position : self._position + 1]

    def _value(self, place: str, in_array: bool) -> Any:
        while True:
            try:
                value, end = _decode(self._text, self._position, place)
            except json.JSONDecodeError as error:
                at_edge = error.pos >= len(self._text) - _LONGEST_LITERAL
                if at_edge or error.msg.startswith("Unterminated"):
                    limits.RECORD.check(len(self._text) - self._position, place)
                    if self._widen():
                        continue
                raise self._invalid(error, place, in_array) from None
            limits.RECORD.check(end - self._position, place)
            self._move(end)
            return value

    def _invalid(self, error: json.JSONDecodeError, place: str, in_array: bool) -> DataError:
        self._move(max(self._position, min(error.pos, len(self._text.rstrip()))))
        column = self._column_here() + 1
        # A record cut short is noticed only where the next one starts.
        cut_short = column == 1 and not in_array
        return _invalid(place if cut_short else f"{self._path}:{self._line}", error.msg, column)

    def _move(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _column_here(self) -> int:
        start = self._text.rfind("\n", 0, self._position) + 1
        return self._position - start if start else self._position + self._column

    def _widen(self) -> bool:
        """Drop what was read and double the rest, so that a long record is parsed a few times."""
        rest, added = self._text[self._position :], []
        wanted = max(_BLOCK, min(len(rest), limits.RECORD.most + 1 - len(rest)))
        for _, piece in self._pieces:
            added.append(piece)
            if (wanted := wanted - len(piece)) <= 0:
                break
        if added:
            self._column = self._column_here()
            self._text, self._position = "".join([rest, *added]), 0
        return bool(added)


def _invalid(place: str, cause: str, column: int) -> DataError:
    problem = f"not valid JSON ({cause}: column {column}). Correct it, or export it again."
    return DataError(place, problem)
