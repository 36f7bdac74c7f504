"""What every reader produces, and how it becomes a Doc on the pipeline's own tokens."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_lottery.data.errors import quote
from spacy_lottery.data.report import ReadReport

Mention = tuple[int, int, str]  # start, end, label

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Record:
    """A text with its entities and its stretches of unknown label, as character offsets."""

    place: str
    text: str
    spans: list[Mention] = field(default_factory=list)
    unknown: list[tuple[int, int]] = field(default_factory=list)

    def show(self, span: Mention) -> str:
        start, end, label = span
        return f"{quote(self.text[start:end])} ({label})"


def build_doc(record: Record, nlp: Language, report: ReadReport) -> Doc:
    """Tokenise a record. The tokens of a span that cannot be used become unknown, never O."""
    doc = nlp.tokenizer(valid_text(record.text, record.place, report))
    starts = [token.idx for token in doc]
    ends = [token.idx + len(token) for token in doc]
    spans, overlapped = _longest(record, trimmed_spans(record, report), report)
    entities, unaligned = [], []
    for start, end, label in spans:
        first, last = bisect_right(ends, start), bisect_left(starts, end)
        if first < last and (starts[first], ends[last - 1]) == (start, end):
            entities.append(Span(doc, first, last, label))
        else:
            unaligned.append((start, end, label))
            detail = f"{record.show(unaligned[-1])} in {quote(doc[first:last].text)}"
            report.drop("span starts or ends inside a token", record.place, detail)
    unknown: set[int] = set()
    for start, end in record.unknown + [span[:2] for span in overlapped + unaligned]:
        unknown.update(range(bisect_right(ends, start), bisect_left(starts, end)))
    for entity in entities:
        unknown.difference_update(range(entity.start, entity.end))
    doc.set_ents(entities, missing=[doc[i : i + 1] for i in unknown], default="outside")
    if unaligned:
        doc.user_data["unaligned"] = unaligned
    return doc


def valid_text(text: str, place: str, report: ReadReport) -> str:
    """Replace the halves of emoji that JavaScript tools leave in JSON: spaCy cannot hash them."""
    text, count = _SURROGATE.subn("\ufffd", text)
    if count:
        report.repair("half of a UTF-16 pair replaced by U+FFFD", place)
    return text


def trimmed_spans(record: Record, report: ReadReport) -> list[Mention]:
    """The record's distinct spans, without whitespace at their edges."""
    spans: dict[Mention, None] = {}
    for span in record.spans:
        start, end, label = span
        covered = record.text[start:end]
        if not covered.strip():
            report.drop("span is empty or only whitespace", record.place, record.show(span))
            continue
        trimmed = (end - len(covered.lstrip()), start + len(covered.rstrip()), label)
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
        if 1 in taken[start:end]:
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
