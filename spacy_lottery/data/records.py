"""What every reader produces, and how it becomes a Doc on the pipeline's own tokens."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import Any

import numpy
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.language import Language
from spacy.tokens import Doc

from spacy_lottery.data.errors import quote
from spacy_lottery.data.limits import check_text
from spacy_lottery.data.report import ReadReport
from spacy_lottery.data.tokens import BEGINS, INSIDE, OUTSIDE, UNKNOWN, token_edges

Mention = tuple[int, int, str]  # start, end, label

_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_SPACE = re.compile(r"\S")


@dataclass
class Record:
    """A text with its entities and its stretches of unknown label, as character offsets."""

    place: str
    text: str
    spans: list[Mention] = field(default_factory=list)
    unknown: list[tuple[int, int]] = field(default_factory=list)

    def show(self, span: Mention) -> str:
        start, end, label = span
        return f"{self.excerpt(start, end)} ({label})"

    def excerpt(self, start: int, end: int) -> str:
        return quote(self.text[start : min(end, start + 100)])


def build_doc(record: Record, nlp: Language, report: ReadReport) -> Doc:
    """Tokenise a record. The tokens of a span that cannot be used become unknown, never O."""
    doc = nlp.tokenizer(valid_text(record.text, record.place, report))
    starts, ends = token_edges(doc)
    spans, overlapped = _longest(record, trimmed_spans(record, report), report)
    entities, unaligned = [], []
    for start, end, label in spans:
        first, last = bisect_right(ends, start), bisect_left(starts, end)
        if first < last and (starts[first], ends[last - 1]) == (start, end):
            entities.append((first, last, doc.vocab.strings.add(label)))
        else:
            unaligned.append((start, end, label))
            around = record.excerpt(starts[first], ends[last - 1])
            detail = f"{record.show(unaligned[-1])} in {around}"
            report.drop("span starts or ends inside a token", record.place, detail)
    tags, types = [OUTSIDE] * len(doc), [0] * len(doc)
    done = 0  # so that stretches that overlap are not gone through again
    for start, end in sorted(record.unknown + [span[:2] for span in overlapped + unaligned]):
        first, last = max(done, bisect_right(ends, start)), bisect_left(starts, end)
        if first < last:
            tags[first:last], done = [UNKNOWN] * (last - first), last
    for first, last, label_id in entities:
        tags[first:last] = [BEGINS] + [INSIDE] * (last - first - 1)
        types[first:last] = [label_id] * (last - first)
    columns: Any = numpy.array([tags, types], numpy.uint64)
    doc.from_array([ENT_IOB, ENT_TYPE], columns.T)
    if unaligned:
        doc.user_data["unaligned"] = unaligned
    return doc


def valid_text(text: str, place: str, report: ReadReport) -> str:
    """Replace the halves of emoji that JavaScript tools leave in JSON: spaCy cannot hash them."""
    check_text(text, place)
    text, count = _SURROGATE.subn("\ufffd", text)
    if count:
        report.repair("half of a UTF-16 pair replaced by U+FFFD", place)
    return text


def trimmed_spans(record: Record, report: ReadReport) -> list[Mention]:
    """The record's distinct spans, without whitespace at their edges."""
    spans: dict[Mention, None] = {}
    for span in record.spans:
        start, end, label = span
        if not (word := _NOT_SPACE.search(record.text, start, end)):
            report.drop("span is empty or only whitespace", record.place, record.show(span))
            continue
        end = min(end, len(record.text))
        while record.text[end - 1].isspace():
            end -= 1
        trimmed = (word.start(), end, label)
        if trimmed != span:
            report.repair("whitespace trimmed from a span's edge", record.place, record.show(span))
        if trimmed in spans:
            report.drop("span is given twice", record.place, record.show(span))
        spans[trimmed] = None
    return list(spans)


def _longest(
    record: Record, spans: list[Mention], report: ReadReport
) -> tuple[list[Mention], list[Mention]]:
    """Winners and losers among overlapping spans.

    `spacy.util.filter_spans` would need tokens, and settles two labels on one stretch by order.
    """
    labels: dict[tuple[int, int], list[str]] = {}
    for start, end, label in spans:
        labels.setdefault((start, end), []).append(label)
    taken = bytearray(len(record.text))
    winners, losers = [], []
    for start, end in sorted(labels, key=lambda edges: (edges[0] - edges[1], edges[0])):
        rivals = [(start, end, label) for label in labels[start, end]]
        # No earlier span is shorter, so one that overlaps this covers one of its ends.
        if taken[start] or taken[end - 1]:
            cause = "span overlaps a longer or earlier one"
        else:
            taken[start:end] = b"\1" * (end - start)
            if len(rivals) == 1:
                winners += rivals
                continue
            cause = "span has more than one label"
        losers += rivals
        for span in rivals:
            report.drop(cause, record.place, record.show(span))
    return sorted(winners), losers
