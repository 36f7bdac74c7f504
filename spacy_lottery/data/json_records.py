"""Labelled JSON of any kind, with several annotations of one text merged by vote."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.json_spans import SpanReader, lower_keys
from spacy_lottery.data.json_tokens import spacy_v2_records, token_keys, token_records
from spacy_lottery.data.json_values import read_json_values
from spacy_lottery.data.records import Mention, Record, trimmed_spans
from spacy_lottery.data.report import ReadReport
from spacy_lottery.data.source import Source


def read_json(source: Source) -> Iterator[Record]:
    reader = SpanReader(source)
    # Annotations of one task may lie anywhere in the file, so those that have an id must wait.
    tasks: dict[tuple[str, str], list[Record]] = {}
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
            if records and task is None and not tasks:
                yield _vote(records, source.report)
            elif records:
                key = place if task is None else str(task)
                tasks.setdefault((key, records[0].text), []).extend(records)
    if first_place and not reader.labelled:
        raise DataError(
            first_place,
            'no record has labels. Put them under "spans", as [start, end, label], or give'
            ' "tokens" and "ner_tags". Raw text needs `label` first.',
        )
    if repeats := len(tasks) - len({text for _, text in tasks}):
        source.report.note(f"{source.path}: {repeats} texts repeat under another id, and are kept")
    for records in tasks.values():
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
