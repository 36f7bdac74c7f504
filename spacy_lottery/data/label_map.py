"""Names for integer tags and labels."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from spacy_lottery.data import limits
from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.files import read_lines
from spacy_lottery.data.json_values import parse_json
from spacy_lottery.data.labels import check_label
from spacy_lottery.data.options import LabelMapSource
from spacy_lottery.data.report import ReadReport

INTEGER = re.compile(r"-?[0-9]{1,9}")
_IGNORE_INDEX = -100  # what Hugging Face scripts give a token that has no label


class LabelMap:
    """Loaded at the first integer, from the option or from a `tag_to_id.json` beside the data."""

    def __init__(self, source: LabelMapSource | None, data: Path, report: ReadReport) -> None:
        beside = data.with_name("tag_to_id.json")
        self.source = beside if source is None and beside.is_file() else source
        self._data, self._report = data, report
        self._names: dict[int, str] = {}
        self._known: dict[object, str] = {}

    def name(self, value: object, place: str) -> str:
        """The tag or label that a value in the file stands for."""
        if type(value) not in (str, int):  # a list has no hash, and True has that of 1
            return self._name(value, place)
        if value not in self._known:
            self._known[value] = check_label(self._name(value, place), place)
        return self._known[value]

    def _name(self, value: object, place: str) -> str:
        if value is None:
            return "-"
        if not isinstance(value, str | int) or isinstance(value, bool) or not str(value).strip():
            raise DataError(place, f"{quote(value)} is not a label. Give a name or an integer.")
        text = str(value).strip()
        if not INTEGER.fullmatch(text):
            return text
        if self.source is None:
            raise DataError(
                place,
                f"the tag {text} is a number, and its name is not in the file. Correct it, or give"
                " the names in order with --label-map O,B-PER,I-PER,... or --label-map FILE.",
            )
        if not self._names:
            self._names = {_IGNORE_INDEX: "-"} | _load(self.source)
            origin = self.source if isinstance(self.source, str | Path) else "the label map"
            self._report.note(f"{self._data}: integer tags named by {origin}")
        if int(text) not in self._names:
            raise DataError(place, f"the label map has no name for {text}. Check --label-map.")
        return self._names[int(text)]


def _load(source: LabelMapSource) -> dict[int, str]:
    content: Any = source
    place = "--label-map"
    if isinstance(source, str) and "," in source and not Path(source[-200:]).suffix:
        content = source.split(",")
    elif isinstance(source, str | Path):
        place = f"{source}:1"
        content = _read(source, place)
    if isinstance(content, Mapping):
        content = content.get("id2label", content)  # a model's config.json
    if not isinstance(content, Iterable):
        raise DataError(place, f'"id2label" is {quote(content)}. It should map numbers to names.')
    names: dict[int, str] = {}
    for number, name in content.items() if isinstance(content, Mapping) else enumerate(content):
        if isinstance(name, dict):  # Doccano's label_config.json
            number, name = name.get("id"), name.get("text")
        elif isinstance(name, int):
            number, name = name, number
        valid = isinstance(name, str) and name.strip() and "\t" not in name.strip()
        if not valid or not INTEGER.fullmatch(str(number)) or int(number) in names:
            raise DataError(
                place,
                f"cannot use the entry {quote(number)}: {quote(name)}. Give one name for each"
                ' number: ["O", "B-PER"], {"O": 0, "B-PER": 1}, or one name a line.',
            )
        names[int(number)] = name.strip()
    return names


def _read(path: str | Path, place: str) -> Any:
    lines, size = [], 0
    for _, line in read_lines(path):
        lines.append(line)
        limits.LABEL_MAP.check(size := size + len(line) + 1, place)
    text = "\n".join(lines).rstrip()
    if not text.lstrip().startswith(("{", "[")):
        return text.lstrip().splitlines()
    try:
        return parse_json(text, place)
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}). Correct the label map."
        raise DataError(f"{path}:{error.lineno}", problem) from None
