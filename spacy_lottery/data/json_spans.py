"""JSON records with character offsets: Prodigy, Doccano, Label Studio and spaCy's own."""

from collections.abc import Iterator
from typing import Any

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.json_tokens import objects
from spacy_lottery.data.label_map import INTEGER
from spacy_lottery.data.offsets import OffsetReader, RawSpan
from spacy_lottery.data.records import Record
from spacy_lottery.data.source import Source

_TEXT_KEYS = ("text", "data", "content", "sentence")
_SPAN_KEYS = ("spans", "entities", "ents", "label", "labels", "annotations", "ner")
_START_KEYS = ("start", "start_offset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "end_char")
_LABEL_KEYS = ("label", "labels", "type", "entity", "entity_group", "tag")


def lower_keys(item: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in item.items()}


def record_text(item: dict[str, Any], place: str) -> str:
    """A record's text. Label Studio nests it in "data", under a name of the user's choice."""
    if _is_task(item):
        data = item["data"]
        strings = [value for value in data.values() if isinstance(value, str)]
        item = {"text": strings[0]} if len(strings) == 1 else lower_keys(data)
    for key in _TEXT_KEYS:
        if isinstance(item.get(key), str):
            return item[key]
    raise DataError(
        place,
        f'no string under "text" in a record with keys {quote(list(item))}.'
        " Put the text under that key.",
    )


class SpanReader:
    """Reads one file's records. `labelled` tells whether any had a place for labels at all."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._offsets = OffsetReader(source)
        self.labelled = False

    def read(self, item: dict[str, Any], place: str) -> Iterator[Record]:
        """A record for each annotation in `item` that counts as gold."""
        text = record_text(item, place)
        if _is_task(item):
            self._source.description, self.labelled = "Label Studio JSON", True
            for spans in self._label_studio(item, place):
                yield self._record(text, spans, place)
            return
        key = _span_key(item, place)
        self._source.description = "JSON with character offsets"
        if key or "answer" in item:
            self.labelled = True
        else:
            self._source.report.repair("record lists no labels, so it has no entity", place)
        if (answer := _answer(item, place)) != "accept":
            self._source.report.drop(f"answer is {answer!r}", place, quote(text))
            return
        for spans in _by_user(item[key] or [] if key else []):
            record = self._record(text, spans, place)
            record.unknown += _unknown(item, text, place)
            yield record

    def _label_studio(self, item: dict[str, Any], place: str) -> list[list[Any]]:
        key = "completions" if "completions" in item else "annotations"
        done = [a for a in objects(item, key, place) if not a.get("was_cancelled")]
        if not done:
            self._source.report.drop("task was skipped or never annotated", place)
        results = [
            [result.get("value") for result in objects(annotation, "result", place)]
            for annotation in [a for a in done if a.get("ground_truth")] or done
        ]
        # Relations, choices and comments are results too.
        return [[v for v in values if isinstance(v, dict) and "labels" in v] for values in results]

    def _record(self, text: str, values: list[Any], place: str) -> Record:
        gold, doubtful = [], []
        for value in values:
            spans = self._parse(value, place)
            if isinstance(value, dict) and _answer(value, place) != "accept":
                self._source.report.drop("span was rejected or ignored", place, quote(value))
                doubtful += spans
            elif not spans[0].label:
                self._source.report.drop("span has no label", place, quote(value))
                doubtful += spans
            else:
                gold += spans
        mentions = self._offsets.read(text, gold + doubtful, place)
        return Record(place, text, mentions[: len(gold)], [m[:2] for m in mentions[len(gold) :]])

    def _parse(self, value: Any, place: str) -> list[RawSpan]:
        """One span for each label of a [start, end, label] triple or an object."""
        start = end = labels = text = None
        if isinstance(value, dict):
            fields = lower_keys(value)
            start, end, labels = (
                next((fields[key] for key in keys if key in fields), None)
                for keys in (_START_KEYS, _END_KEYS, _LABEL_KEYS)
            )
            text = fields["text"] if isinstance(fields.get("text"), str) else None
        elif isinstance(value, list) and len(value) >= 3:
            start, end, labels = value[:3]
        start, end = _integer(start), _integer(end)
        if start is None or end is None:
            raise DataError(
                place,
                f"cannot read the span {quote(value)}. Give [start, end, label], or an object with"
                " those keys, with whole numbers for the offsets.",
            )
        names = [
            self._source.labels.name(label, place)
            for label in (labels if isinstance(labels, list) else [labels])
            if label not in (None, "")
        ]
        return [RawSpan(start, end, name, text) for name in names or [""]]


def _is_task(item: dict[str, Any]) -> bool:
    return isinstance(item.get("data"), dict) and "text" not in item


def _answer(item: dict[str, Any], place: str) -> str:
    answer = str(item.get("answer", "accept")).strip().lower()
    if answer not in ("accept", "reject", "ignore"):
        problem = f"the answer {quote(item['answer'])} is unknown. Use accept, reject or ignore."
        raise DataError(place, problem)
    return answer


def _span_key(item: dict[str, Any], place: str) -> str | None:
    """Label Studio's JSON-MIN names the key after the user's labelling tag, so look at values."""
    known = [key for key in _SPAN_KEYS if key in item]
    for key in (*known, *item):
        first = item[key][0] if isinstance(item[key], list) and item[key] else None
        if isinstance(first, dict | list) and key in known:
            return key
        if isinstance(first, dict) and {"start", "end", "labels"} <= first.keys():
            return key
    for key in known:
        # Beside an empty list of spans, a "label" is the class of the whole text.
        if item[key] in ([], None):
            return key
    if known:
        raise DataError(
            place,
            f"{known[0]!r} is {quote(item[known[0]])}. It should be a list of spans, each"
            ' [start, end, label], or of tags beside a list of "tokens".',
        )
    return None


def _by_user(spans: list[Any]) -> list[list[Any]]:
    """Doccano's older export lists every user's spans together."""
    users: dict[str, list[Any]] = {}
    for span in spans:
        users.setdefault(str(span.get("user")) if isinstance(span, dict) else "", []).append(span)
    return list(users.values()) or [[]]


def _unknown(item: dict[str, Any], text: str, place: str) -> list[tuple[int, int]]:
    # A yes to one of Prodigy's binary questions says nothing about the rest of the text.
    if item.get("_view_id") == "ner":
        return [(0, len(text))]
    try:
        return [(int(start), int(end)) for start, end in item.get("unknown") or ()]
    except TypeError, ValueError, OverflowError:
        problem = f'"unknown" is {quote(item["unknown"])}. It should list [start, end] pairs.'
        raise DataError(place, problem) from None


def _integer(value: object) -> int | None:
    """Spreadsheets and data frames turn 7 into "7" or 7.0."""
    text = str(value).strip().removesuffix(".0")
    return int(text) if INTEGER.fullmatch(text) else None
