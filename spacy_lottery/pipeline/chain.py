"""The best tag sequence of a linear chain, and the probability of each span in it.

Sequences are joined end to end, and each recursion steps through all of them at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

Floats = NDArray[numpy.float64]
Ints = NDArray[numpy.int64]


@dataclass
class Chain:
    """A path scores start[first] + its emissions + its moves + end[last]; -inf forbids."""

    emissions: Floats  # (words, tags)
    lengths: Sequence[int]
    moves: Floats  # (from, to)
    start: Floats
    end: Floats

    def __post_init__(self) -> None:
        sizes = numpy.array([length for length in self.lengths if length], dtype=numpy.int64)
        self.lasts = sizes.cumsum() - 1
        self.firsts = self.lasts - sizes + 1
        self._sizes = sizes

    def best_path(self) -> tuple[Ints, Floats]:
        """Each word's tag (Viterbi), and the path's score for each sequence that has words."""
        best = self.emissions.copy()
        best[self.firsts] += self.start
        came_from = numpy.zeros(best.shape, dtype=numpy.int64)
        for words in self._steps():
            options = best[words - 1, :, None] + self.moves
            came_from[words] = options.argmax(1)
            best[words] += options.max(1)
        final = best[self.lasts] + self.end
        tags = numpy.zeros(len(best), dtype=numpy.int64)
        tags[self.lasts] = final.argmax(1)
        for words in self._steps(backward=True):
            tags[words - 1] = came_from[words, tags[words]]
        return tags, final.max(1)

    def span_probabilities(
        self, tags: Ints, spans: Sequence[tuple[int, int]], continues: NDArray[numpy.bool_]
    ) -> list[float]:
        """For each (start, end), the chance that a path has `tags` there as a whole entity.

        `continues[a, b]` says whether tag b after tag a stays in the same entity.
        """
        forward, backward = self.emissions.copy(), numpy.zeros_like(self.emissions)
        forward[self.firsts] += self.start
        backward[self.lasts] = self.end
        weights = numpy.exp(self.moves)
        for words in self._steps():
            forward[words] += _log_product(forward[words - 1], weights)
        for words in self._steps(backward=True):
            backward[words - 1] = _log_product(backward[words] + self.emissions[words], weights.T)

        breaks = weights * ~continues
        opens = _log_product(numpy.roll(forward, 1, axis=0), breaks)
        opens[self.firsts] = self.start
        closes = _log_product(numpy.roll(backward + self.emissions, -1, axis=0), breaks.T)
        closes[self.lasts] = self.end
        totals = _log_product(forward + backward, numpy.ones((len(weights), 1)))[:, 0]
        logs = []
        for start, end in spans:
            path = tags[start:end]
            inside = self.emissions[range(start, end), path].sum()
            inside += self.moves[path[:-1], path[1:]].sum()
            logs.append(opens[start, path[0]] + inside + closes[end - 1, path[-1]] - totals[start])
        return numpy.exp(numpy.minimum(logs, 0.0)).tolist()

    def _steps(self, backward: bool = False) -> Iterator[Ints]:
        """For each position past the first, the words that stand there."""
        positions = range(1, self._sizes.max(initial=0))
        for position in reversed(positions) if backward else positions:
            yield self.firsts[self._sizes > position] + position


def _log_product(logs: Floats, matrix: Floats) -> Floats:
    """log(exp(logs) @ matrix), without overflow."""
    peak = logs.max(1, keepdims=True)
    return peak + numpy.log(numpy.exp(logs - peak) @ matrix + 1e-300)
