"""The records of a JSON or JSONL file, each with its place."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from spacy_lottery.data.errors import DataError
from spacy_lottery.data.files import read_lines

# A bracket alone is not enough: it may be a column file's first token, or open a raw sentence.
_OPENING = re.compile(r'\s*(\[\s*)*(\{\s*("[^"\n]*"\s*:|\})|\[\s*"[^\n]*",\s*\{|\[\s*\]\s*$)')
_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BETWEEN = re.compile(r"[\s,]*")


def is_json(path: Path) -> bool:
    lines = islice((line for _, line in read_lines(path) if line.strip()), 6)
    return bool(_OPENING.match("\n".join(lines))) or path.suffix.lower() in _SUFFIXES


def read_json_values(path: Path) -> Iterator[tuple[str, Any]]:
    """One value a line is streamed. An array, or values over several lines, is read whole."""
    started = False
    for number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            if started:
                raise _invalid(path, number, error) from None
            yield from _read_whole(path)
            return
        started = True
        if isinstance(value, list) and not _is_pair(value):
            yield from ((f"{path}:{number}: record {i}", item) for i, item in enumerate(value, 1))
        else:
            yield f"{path}:{number}", value


def _is_pair(value: list[Any]) -> bool:
    """Whether a list is one record, as spaCy's examples write it: [text, {"entities": ...}]."""
    return len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], dict)


def _read_whole(path: Path) -> Iterator[tuple[str, Any]]:
    text = "\n".join(line for _, line in read_lines(path)).rstrip()
    position = len(text) - len(text.lstrip())
    in_array = text[position] == "["
    position += in_array
    decoder, number, counted = json.JSONDecoder(), 1, 0
    while (gap := _BETWEEN.match(text, position)) and gap.end() < len(text):
        position = gap.end()
        if in_array and text[position : position + 2] == "]":
            return
        number += text.count("\n", counted, position)
        counted = position
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # A record cut short is noticed only where the next one starts.
            cut_short = error.colno == 1 and not in_array
            raise _invalid(path, number if cut_short else error.lineno, error) from None
        yield f"{path}:{number}", value
    if in_array:
        raise DataError(f"{path}:{number}", "the JSON array is not closed. Export the file again.")


def _invalid(path: Path, line: int, error: json.JSONDecodeError) -> DataError:
    return DataError(
        f"{path}:{line}",
        f"not valid JSON ({error.msg}: column {error.colno}). Correct it, or export it again.",
    )
