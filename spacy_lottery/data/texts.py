"""Raw text: reading it, and ControSTER's filters (appendix A.1)."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from spacy.pipeline import Sentencizer

from spacy_lottery.data import limits
from spacy_lottery.data.docbin import is_docbin, stored_texts
from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.files import input_files, read_lines, sample_lines
from spacy_lottery.data.json_spans import lower_keys, record_text
from spacy_lottery.data.json_values import is_json, read_json_values
from spacy_lottery.data.records import valid_text
from spacy_lottery.data.report import ReadReport
from spacy_lottery.data.scratch import scratch_table
from spacy_lottery.data.spacing import UNSPACED
from spacy_lottery.data.tags import is_tag
from spacy_lottery.errors import LotteryError

_SUFFIXES = (".txt", ".jsonl")
_STOPS, _CLOSERS = frozenset(Sentencizer.default_punct_chars), "\"')]”’» "
# Treebank tokenisers respell brackets and quotation marks.
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_IGNORED = re.compile("|".join(_BRACKETS) + r"|[\s`'\"‘’“”„«»\u200b]+")


class RawText(NamedTuple):
    """A text, and all that its record holds: a JSON object's keys or a table row's cells."""

    place: str
    text: str
    fields: dict[str, Any]


def read_texts(
    path: str | Path, report: ReadReport | None = None, *, wrapped: bool | None = None
) -> Iterator[str]:
    """Stream the texts of a file (one a line, JSONL, CSV or .spacy) or a folder. None is empty.

    wrapped: a line with no stop at its end goes on in the next. By default that holds for the
        documents in a folder, and not for a single file.
    """
    report = report or ReadReport()
    for raw in read_raw(path, report, wrapped=wrapped):
        if raw.text.strip():
            yield raw.text
        else:
            report.texts -= 1
            report.drop("empty text", raw.place)


def read_raw(
    path: str | Path, report: ReadReport | None = None, *, wrapped: bool | None = None
) -> Iterator[RawText]:
    """As `read_texts`, but each record whole, even an empty one. A blank line is no record.

    A record from a folder gets its file's name as "file".
    """
    report, path = report or ReadReport(), Path(path)
    wrapped = path.is_dir() if wrapped is None else wrapped
    for file in input_files(path, _SUFFIXES, report):
        origin = {} if file == path else {"file": file.relative_to(path).as_posix()}
        for place, text, fields in _records(file, report, wrapped):
            report.texts += 1
            yield RawText(place, valid_text(text, place, report), origin | fields)


def is_column_file(path: Path) -> bool:
    """Whether this is labelled data with one token a row, by its suffix or by its last column."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return path.suffix.lower() in (".conll", ".iob", ".iob2", ".bio")
    if is_json(path):  # whose lines may be longer
        return False
    rows = [row for _, line in sample_lines(read_lines(path), 200) if (row := line.split())]
    return sum(len(row) > 1 and is_tag(row[-1]) for row in rows) > 0.9 * len(rows)


def filter_texts(
    texts: Iterable[str],
    *,
    min_words: int = 4,
    min_chars: int = 15,
    max_chars: int | None = 500,
    deduplicate: bool = True,
    report: ReadReport | None = None,
) -> Iterator[str]:
    """Leave out short, long and repeated texts. The defaults are the paper's.

    In a script written without spaces, each character counts as a word.
    """
    if max_chars is not None and max_chars < min_chars:
        raise LotteryError(f"No text has at least {min_chars} and at most {max_chars} characters.")
    report = report or ReadReport()
    remember = "INSERT OR IGNORE INTO seen VALUES (?)"
    with scratch_table("seen (key BLOB PRIMARY KEY) WITHOUT ROWID") as seen:
        for number, text in enumerate(texts, 1):
            if len(text) < min_chars:
                cause = f"text has under {min_chars} characters"
            elif max_chars is not None and len(text) > max_chars:
                cause = f"text has over {max_chars} characters"
            elif min_words and len(UNSPACED.sub(" x ", text).split()) < min_words:
                cause = f"text has under {min_words} words"
            elif deduplicate and not seen.execute(remember, [text_key(text)]).rowcount:
                cause = "text repeats an earlier one"
            else:
                yield text
                continue
            report.drop(cause, f"text {number}", quote(text))


def text_key(text: str) -> bytes:
    """A short digest that is the same however the text was tokenised, spaced or quoted."""
    plain = _IGNORED.sub(lambda m: _BRACKETS.get(m[0], ""), unicodedata.normalize("NFKC", text))
    return blake2b(plain.encode(errors="replace"), digest_size=16).digest()


def _records(path: Path, report: ReadReport, wrapped: bool) -> Iterator[RawText]:
    if is_docbin(path):
        return (RawText(place, text, {}) for place, text in stored_texts(path))
    if is_json(path):
        return (_json_text(value, place) for place, value in read_json_values(path))
    if path.suffix.lower() in (".csv", ".tsv"):
        return _table_texts(path)
    if is_column_file(path):
        raise DataError(f"{path}:1", "a column file is not raw text. `convert` it to .spacy first.")
    return _line_texts(path, report, wrapped)


def _line_texts(path: Path, report: ReadReport, wrapped: bool) -> Iterator[RawText]:
    lines: list[str] = []
    place, size = "", 0
    for number, line in chain(read_lines(path), [(0, "")]):
        if line := line.strip():
            if lines:
                report.repair("line goes on from the one before", f"{path}:{number}")
            else:
                place, size = f"{path}:{number}", -1
            lines.append(line)
            limits.TEXT.check(size := size + len(line) + 1, place)
        if lines and not (wrapped and line and line.rstrip(_CLOSERS)[-1:] not in _STOPS):
            yield RawText(place, "\n".join(lines), {})
            lines.clear()


def _table_texts(path: Path) -> Iterator[RawText]:
    header = next((line for _, line in read_lines(path)), "")
    separator = "\t" if path.suffix.lower() == ".tsv" else max(",;\t", key=header.count)
    csv.field_size_limit(2**31 - 1)  # the default would refuse a long document
    start, size = 1, 0  # of the row being read, which an open quotation mark would not let end

    def lines() -> Iterator[str]:
        nonlocal size
        for _, line in read_lines(path):
            limits.RECORD.check(size := size + len(line) + 1, f"{path}:{start}")
            yield f"{line}\n"

    rows = csv.reader(lines(), delimiter=separator, strict=True)
    try:
        headings = [name.strip() for name in next(rows, [])]
        names = [name.lower() for name in headings]
        if "text" not in names:
            problem = 'no column is headed "text". Add that, or save one text a line as .txt.'
            raise DataError(f"{path}:1", problem)
        start = rows.line_num + 1
        for row in rows:
            start, size = rows.line_num + 1, 0
            if not any(map(str.strip, row)):
                continue
            if len(row) != len(names):
                raise csv.Error(f"expected {len(names)} cells but found {len(row)}")
            cells = dict(zip(headings, row, strict=True))
            yield RawText(f"{path}:{rows.line_num}", row[names.index("text")].strip(), cells)
    except csv.Error as error:
        problem = f"not a valid table ({error}). Quote the texts, or save them as .txt or JSONL."
        raise DataError(f"{path}:{rows.line_num}", problem) from None


def _json_text(value: object, place: str) -> RawText:
    if isinstance(value, dict):
        return RawText(place, record_text(lower_keys(value), place), value)
    if not isinstance(value, str):
        raise DataError(place, f'{quote(value)} is not a text. Give an object with a "text".')
    return RawText(place, value, {})
