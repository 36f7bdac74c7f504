"""Cutting work into parts of bounded size."""

from collections.abc import Callable, Iterable, Iterator


def parts[T](items: Iterable[T], size: Callable[[T], int], enough: int) -> Iterator[list[T]]:
    """Runs of items, each ending once their sizes add up to `enough`.

    spaCy's `minibatch_by_words` would not keep the order.
    """
    part: list[T] = []
    total = 0
    for item in items:
        part.append(item)
        total += size(item)
        if total >= enough:
            yield part
            part, total = [], 0
    if part:
        yield part
