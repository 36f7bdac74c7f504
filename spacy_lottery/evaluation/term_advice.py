"""What a model's reading of the weak text says about the term lists."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from statistics import fmean
from typing import Any

from spacy_lottery.evaluation.breakdowns import spelling
from spacy_lottery.evaluation.excerpts import excerpt, wording
from spacy_lottery.evaluation.scores import Judged, Mention

CONFIDENT = 0.8
Entry = tuple[str, str]  # spelling, label
Place = tuple[Judged, Mention]


def contradicted_terms(
    weak: Sequence[Judged], origins: Mapping[Entry, set[str]], top: int
) -> list[dict[str, Any]]:
    """The weak labels that the model reads otherwise at least half the time, commonest first.

    In `weak`, the weak labels stand for the gold ones. A term that is mostly part of a longer
    entity is not itself at fault, and comes last.
    """
    hits, doubts = Counter[Entry](), defaultdict[Entry, list[Place]](list)
    for judged in weak:
        agreed = {mention[:3] for mention in judged.correct}
        for mention in judged.gold:
            entry = _entry(judged, mention)
            hits[entry] += 1
            if mention[:3] not in agreed:
                doubts[entry].append((judged, mention))
    often = [entry for entry, places in doubts.items() if 2 * len(places) >= hits[entry]]
    rows = []
    for entry in sorted(often, key=lambda entry: (-len(doubts[entry]), hits[entry], entry))[:top]:
        readings = [_reading(*place) for place in doubts[entry]]
        kinds = [_kind(entry, reading) for reading in readings]
        kind = Counter(kinds).most_common(1)[0][0]
        alike = (reading for reading, own in zip(readings, kinds, strict=True) if own == kind)
        usual = Counter(alike).most_common(1)[0][0]
        judged, mention = doubts[entry][readings.index(usual)]
        rows.append(
            {
                "text": wording(judged, mention),
                "label": mention.label,
                "sources": sorted(origins.get(entry, ())),
                "hits": hits[entry],
                "contradicted": len(readings),
                "kind": kind,
                "model": usual and {"text": usual[0], "label": usual[1]},
                "example": excerpt(judged, [mention]),
            }
        )
    return sorted(rows, key=lambda row: row["kind"] == "longer")


def missing_terms(weak: Sequence[Judged], known: Container[str], top: int) -> list[dict[str, Any]]:
    """The model's repeated, confident entities whose spelling is not `known`, commonest first."""
    found = defaultdict[Entry, list[Place]](list)
    for judged in weak:
        for mention in judged.predicted:
            entry = _entry(judged, mention)
            if entry[0] not in known and (mention.confidence or 0) >= CONFIDENT:
                found[entry].append((judged, mention))
    rows: list[dict[str, Any]] = [
        {
            "text": wording(*places[0]),
            "label": label,
            "count": len(places),
            "confidence": fmean(mention.confidence or 0 for _, mention in places),
        }
        for (_, label), places in found.items()
        if len(places) > 1
    ]
    return sorted(rows, key=lambda row: (-row["count"], -row["confidence"]))[:top]


def _entry(judged: Judged, mention: Mention) -> Entry:
    return spelling(judged.text[mention.start : mention.end]), mention.label


def _kind(entry: Entry, reading: tuple[str, str] | None) -> str:
    if reading is None:
        return "none"
    theirs = spelling(reading[0])
    return "type" if theirs == entry[0] else "longer" if entry[0] in theirs else "boundary"


def _reading(judged: Judged, mention: Mention) -> tuple[str, str] | None:
    other = next(filter(mention.overlaps, judged.predicted), None)
    return other and (wording(judged, other), other.label)
