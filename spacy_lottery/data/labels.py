"""Labels that cannot be used, or are meant as one type but would be learnt as two."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from spacy_lottery.data.errors import DataError, quote

# These would break a row of a column file, and spaCy cannot hash half of a UTF-16 pair.
_UNUSABLE = re.compile("[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]")


def check_label(label: str, place: str) -> str:
    if bad := _UNUSABLE.search(label):
        raise DataError(place, f"the label {quote(label)} holds {bad[0]!r}. Remove that.")
    return label


class CaseClash(NamedTuple):
    label: str
    name: str
    first: str  # the spelling that was met before
    origin: str  # and the name under which it was


def case_clashes(labels: Mapping[str, Iterable[str]]) -> Iterator[CaseClash]:
    """Each label that differs only in case from an earlier one. Keys say where labels are from."""
    spellings: dict[str, tuple[str, str]] = {}
    for name, group in labels.items():
        for label in sorted(group):
            first, origin = spellings.setdefault(label.casefold(), (label, name))
            if first != label:
                yield CaseClash(label, name, first, origin)
