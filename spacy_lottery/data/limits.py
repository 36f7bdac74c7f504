"""The most that a reader takes in at once. Below these, time and memory are linear."""

import re
from pathlib import Path
from typing import NamedTuple

from spacy_lottery.data.errors import DataError


class Limit(NamedTuple):
    most: int
    problem: str

    def check(self, size: int, place: str | Path) -> None:
        if size > self.most:
            raise self.error(place)

    def error(self, place: str | Path) -> DataError:
        return DataError(place, self.problem.format(f"{self.most:,}"))


TEXT = Limit(10_000_000, "this text has over {} characters. Divide it into shorter ones.")
LINE = Limit(TEXT.most, "this line has over {} characters. Divide it, or check the line endings.")
RECORD = Limit(
    50_000_000,
    "this record has over {} characters. Divide it, or close any open bracket or quotation mark.",
)
SENTENCE = Limit(1_000_000, "this sentence has over {} rows. Put an empty row between sentences.")
DEPTH = Limit(100, "this JSON is nested over {} levels deep. Flatten it.")
LABEL_MAP = Limit(TEXT.most, "this label map has over {} characters. Check --label-map.")
REPEATS = Limit(1000, "this pattern repeats a token over {} times. Use + or * as its OP.")
MARKS = Limit(
    10_000,
    "this text has over {} marks or emoji in a row, on which spaCy's tokenizer would stall."
    " Remove them, or put spaces between them.",
)

_MARKS = re.compile(r"(?:[^\w\s]|_)++")


def check_text(text: str, place: str) -> None:
    TEXT.check(len(text), place)
    if len(text) > MARKS.most:
        MARKS.check(max(map(len, _MARKS.findall(text)), default=0), place)
