"""Labelled JSON of any kind, with several annotations of one text merged by vote."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import Any

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.json_spans import SpanReader, lower_keys
from spacy_lottery.data.json_tokens import spacy_v2_records, token_keys, token_records
from spacy_lottery.data.json_values import read_json_values
from spacy_lottery.data.records import Mention, Record, trimmed_spans
from spacy_lottery.data.report import ReadReport
from spacy_lottery.data.scratch import scratch_table
from spacy_lottery.data.source import Source


def read_json(source: Source) -> Iterator[Record]:
    with scratch_table("waiting (task BLOB, text BLOB, records BLOB)") as database:
        yield from _read(source, _Tasks(database))


class _Tasks:
    """Annotations of one task may lie anywhere in the file, so those that have an id must wait."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.waiting = False

    def add(self, task: str, records: list[Record]) -> None:
        text = _digest(records[0].text)
        row = _digest(task) + text, text, pickle.dumps(records)
        self._database.execute("INSERT INTO waiting VALUES (?, ?, ?)", row)
        self.waiting = True

    def repeats(self) -> int:
        """The number of tasks whose text an earlier one has."""
        query = "SELECT count(DISTINCT task) - count(DISTINCT text) FROM waiting"
        return self._database.execute(query).fetchone()[0]

    def __iter__(self) -> Iterator[list[Record]]:
        """Each task's annotations, in the order in which the tasks first came."""
        # A window and not a join, which SQLite would run in quadratic time without an index.
        rows = self._database.execute(
            "SELECT task, records FROM waiting ORDER BY min(rowid) OVER (PARTITION BY task), rowid"
        )
        for _, group in groupby(rows, itemgetter(0)):
            yield [record for _, records in group for record in pickle.loads(records)]


def _digest(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _read(source: Source, tasks: _Tasks) -> Iterator[Record]:
    reader = SpanReader(source)
    first_place = None
    for place, value in read_json_values(source.path):
        item = _as_object(value, place)
        if "paragraphs" in item:
            yield from spacy_v2_records(item, place, source)
        elif keys := token_keys(item):
            yield from token_records(item, keys, place, source)
        else:
            first_place = first_place or place
            records = list(reader.read(item, place))
            task = item.get("_input_hash", item.get("id"))
            if records and task is None and not tasks.waiting:
                yield _vote(records, source.report)
            elif records:
                tasks.add(place if task is None else str(task), records)
    if first_place and not reader.labelled:
        raise DataError(
            first_place,
            'no record has labels. Put them under "spans", as [start, end, label], or give'
            ' "tokens" and "ner_tags". Raw text needs `label` first.',
        )
    if repeats := tasks.repeats():
        source.report.note(f"{source.path}: {repeats} texts repeat under another id, and are kept")
    for records in tasks:
        yield _vote(records, source.report)


def _as_object(value: Any, place: str) -> dict[str, Any]:
    match value:
        case dict():
            return lower_keys(value)
        case [str(text), dict(annotations)]:
            return lower_keys(annotations) | {"text": text}
    raise DataError(place, f'{quote(value)} is not a record. Give an object with a "text".')


def _vote(records: list[Record], report: ReadReport) -> Record:
    """Keep the spans that most annotations have. The tokens of the others become unknown."""
    if len(records) == 1:
        return records[0]
    merged = Record(records[0].place, records[0].text)
    report.repair("several annotations of one text merged by vote", merged.place)
    votes: Counter[Mention] = Counter()
    for record in records:
        votes.update(trimmed_spans(record, report))
    # An annotation that left the whole text open neither backs nor opposes others' spans.
    whole = (0, len(merged.text))
    voters = [record for record in records if whole not in record.unknown]
    for record in voters or records:
        merged.unknown += record.unknown
    for span, count in votes.items():
        if 2 * count > len(voters):
            merged.spans.append(span)
        else:
            merged.unknown.append(span[:2])
            report.drop("annotations disagree on the span", merged.place, merged.show(span))
    return merged
