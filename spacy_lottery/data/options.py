"""Settings for the cases that a file's content cannot settle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spacy_lottery.errors import LotteryError

FORMATS = ("columns", "parallel", "inline", "json", "spacy")
OFFSET_UNITS = ("characters", "utf-16")

LabelMapSource = str | Path | Sequence[str] | Mapping[int, str] | Mapping[str, int]


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for `read_docs`. Whatever is left as None is found from the file.

    format: One of `FORMATS`.
    token_column, tag_column: Counted from 1, or from the right if negative.
    label_map: Names for integer tags: a file, "O,B-PER,I-PER", a list or a mapping.
    tags_file: The tags for a text file, one line a sentence.
    offsets: What span offsets in JSON count: one of `OFFSET_UNITS`.
    """

    format: str | None = None
    token_column: int | None = None
    tag_column: int | None = None
    label_map: LabelMapSource | None = None
    tags_file: str | Path | None = None
    offsets: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (("format", FORMATS), ("offsets", OFFSET_UNITS)):
            if (value := getattr(self, name)) not in (None, *choices):
                raise LotteryError(f"--{name} is one of {', '.join(choices)}, not {value!r}.")
        if 0 in (self.token_column, self.tag_column):
            raise LotteryError("Columns are counted from 1 (or from -1 at the right), not from 0.")
        if self.tags_file and self.format not in (None, "parallel"):
            raise LotteryError(f"--tags-file is for parallel files, not --format {self.format}.")
