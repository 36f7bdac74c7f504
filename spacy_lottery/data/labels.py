"""Labels that are meant as one type but would be learnt as two."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple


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
