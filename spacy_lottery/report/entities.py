"""Excerpts drawn by displaCy."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

from markupsafe import Markup, escape
from spacy.displacy.render import EntityRenderer

from spacy_lottery.evaluation.excerpts import clip

LABEL_LENGTH = 28
N_COLOURS = 10  # the classes c0, c1 and so on of the style sheet
# displaCy's own template repeats half a kilobyte of styles for each entity.
_TEMPLATE = '<mark class="entity {classes}">{text}<span>{label}</span></mark>'


def short(label: str) -> str:
    return clip(label, LABEL_LENGTH)


class Entities:
    """Gives each label a colour, and keeps to it."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._colours = dict(zip(labels, cycle(range(N_COLOURS))))
        self._renderer = EntityRenderer({"template": _TEMPLATE})

    def colour(self, label: str) -> str:
        return f"c{self._colours.setdefault(label, len(self._colours) % N_COLOURS)}"

    def draw(self, excerpt: Mapping[str, Any], side: str) -> Markup:
        """displaCy escapes the text, but not the labels."""
        spans = [
            mark
            | {
                "label": escape(short(mark["label"])),
                "params": {"classes": self.colour(mark["label"]) + " focus" * mark["focus"]},
            }
            for mark in excerpt[side]
        ]
        return Markup(self._renderer.render_ents(excerpt["text"], spans, None).strip())
