"""Progress through text: a bar in a terminal, and a plain line every tenth of the way elsewhere."""

import sys
from collections.abc import Callable, Iterable, Iterator
from time import perf_counter
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2.0  # work that is over sooner shows nothing


def track[Item](
    items: Iterable[Item], title: str, characters: int, size: Callable[[Item], int]
) -> Iterator[Item]:
    """Yield `items`, whose sizes sum to `characters`, and show the time left on standard error."""
    total, done, start = max(characters, 1), 0, perf_counter()
    style = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with tqdm(
        desc=title, total=total, bar_format=style, delay=QUIET_SECONDS, disable=None, leave=False
    ) as bar:
        for item in items:
            tenths, amount = 10 * done // total, size(item)
            yield item
            done += amount
            bar.update(amount)
            spent = perf_counter() - start
            if bar.disable and 10 * done // total > tenths and spent >= QUIET_SECONDS:
                line = f"{title}: {done / total:4.0%}  {tqdm.format_interval(spent)}"
                if done < total:
                    line += f", {tqdm.format_interval(spent * (total - done) / done)} left"
                print(line, file=sys.stderr, flush=True)


def track_docs(docs: Iterable[Any], title: str, texts: Iterable[str]) -> Iterator[Any]:
    """For the documents that a pipeline makes of `texts`."""
    return track(docs, title, sum(map(len, texts)), lambda doc: len(doc.text))
