"""The matches that term lists lost to their rule for letter case."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

_KEPT = 2_000  # spellings for each list, from which the commonest are shown


class CaseMisses:
    """Totals are exact. Rare spellings are forgotten, so that memory does not grow."""

    def __init__(self) -> None:
        self._totals = Counter[str]()
        self._spellings = defaultdict[str, Counter[str]](Counter)

    def update(self, missed: Mapping[str, Counter[str]]) -> None:
        for name, spellings in missed.items():
            self._totals[name] += spellings.total()
            self._spellings[name].update(spellings)
            if len(self._spellings[name]) > 2 * _KEPT:
                self._spellings[name] = Counter(dict(self._spellings[name].most_common(_KEPT)))

    def advice(self) -> Iterator[str]:
        for name, total in (+self._totals).items():
            examples = ", ".join(repr(text) for text, _ in self._spellings[name].most_common(3))
            yield (
                f"{name}: {total} more would match but for letter case, such as"
                f" {examples}. To take them, use --case {name.rpartition('=')[2]}=ignore."
            )
