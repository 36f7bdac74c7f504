"""Progress through text: a bar in a terminal, and a plain line every tenth of the way elsewhere."""

from time import perf_counter
from typing import IO, Self

from tqdm import tqdm


class Progress:
    def __init__(self, characters: int, stream: IO[str]) -> None:
        self._total, self._stream = max(characters, 1), stream
        self._bar = tqdm(
            total=characters, unit="char", unit_scale=True, file=stream, disable=None, leave=False
        )
        self._done, self._start = 0, perf_counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, characters: int) -> None:
        tenths = 10 * self._done // self._total
        self._done += characters
        self._bar.update(characters)
        if self._bar.disable and 10 * self._done // self._total > tenths:
            share, spent = self._done / self._total, perf_counter() - self._start
            line = f"{share:4.0%}  {tqdm.format_interval(spent)}"
            if share < 1:
                line += f", {tqdm.format_interval(spent / share - spent)} left"
            print(line, file=self._stream, flush=True)
