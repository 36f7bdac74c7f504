"""Pieces of users' text, as JSON, short enough that a report's size is bounded."""

from collections.abc import Sequence
from typing import Any

from spacy_lottery.evaluation.scores import Judged, Mention

_CONTEXT, _LONGEST, _MARKS = 110, 100, 8


def clip(text: str, length: int = _LONGEST) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def wording(judged: Judged, mention: Mention) -> str:
    return clip(judged.text[mention.start : mention.end])


def excerpt(judged: Judged, focus: Sequence[Mention]) -> dict[str, Any]:
    """The text round the `focus`, with the nearest entities of each side at its own offsets."""
    text = judged.text
    first = min(mention.start for mention in focus)
    last = min(max(mention.end for mention in focus), first + _LONGEST)
    start, end = max(0, first - _CONTEXT), min(len(text), last + _CONTEXT)
    if start:
        start = text.find(" ", start, first) + 1 or start
    if end < len(text) and (space := text.rfind(" ", last, end)) >= 0:
        end = space
    before, after = "… " * (start > 0), " …" * (end < len(text))
    shift = len(before) - start

    def marks(side: list[Mention]) -> list[dict[str, Any]]:
        inside = [m for m in side if m in focus or (start <= m.start and m.end <= end)]
        nearest = sorted(inside, key=lambda m: (m not in focus, abs(m.start - first)))[:_MARKS]
        return [
            {
                "start": min(m.start, end) + shift,
                "end": min(m.end, end) + shift,
                "label": m.label,
                "focus": m in focus,
            }
            for m in sorted(nearest, key=lambda m: m.start)
        ]

    return {
        "text": before + text[start:end] + after,
        "gold": marks(judged.gold),
        "predicted": marks(judged.predicted),
    }
