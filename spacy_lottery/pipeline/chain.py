"""The best tag sequence of a linear chain, and the probability of each span in it.

Sequences are joined end to end, and each recursion steps through all of them at once. It works on
the words sorted by position, so that a step reads and writes plain slices.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy
from numpy.typing import NDArray

Floats = NDArray[numpy.float64]
Ints = NDArray[numpy.int64]

_FLOOR = -200.0  # of a tag's score below its word's best: a product of three does not underflow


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
        positions = numpy.arange(sizes.sum()) - self.firsts.repeat(sizes)
        # Longer sequences first: those that go on past a position are then the first ones at it.
        self._order = numpy.lexsort((-sizes.repeat(sizes), positions))
        self._places = self._order.argsort()
        edges = [0, *numpy.bincount(positions).cumsum().tolist()]
        self._steps = [
            (slice(before, before + stop - begin), slice(begin, stop))
            for before, (begin, stop) in zip(edges, pairwise(edges[1:]), strict=False)
        ]

    def best_path(self) -> tuple[Ints, Floats]:
        """Each word's tag (Viterbi), and the path's score for each sequence that has words."""
        best, into = self._scores()[self._order], self.moves.T.copy()
        for before, words in self._steps:
            best[words] += (best[before, None] + into).max(2)
        tags = best.argmax(1)
        for before, words in reversed(self._steps):
            tags[before] = (best[before] + into[tags[words]]).argmax(1)
        return tags[self._places], best[self._places[self.lasts]].max(1)

    def span_probabilities(
        self, tags: Ints, spans: Sequence[tuple[int, int]], continues: NDArray[numpy.bool_]
    ) -> list[float]:
        """For each (start, end), the chance that a path has `tags` there as a whole entity.

        That is the chance that an entity opens with the first tag, times that of each next tag
        given the one before, times that of a break after the last. `continues[a, b]` says whether
        tag b after tag a stays in the same entity.
        """
        if not spans:
            return []
        starts, ends = numpy.array(spans).T
        weights = numpy.exp(self.moves)
        breaks = weights * ~continues
        behind, ahead = self._messages(weights)

        before, at, first = behind[starts - 1], ahead[starts], tags[starts]
        opens, total = before @ breaks, before @ weights
        leading = numpy.isin(starts, self.firsts)
        opens[leading] = total[leading] = 1.0
        chances = (opens * at)[range(len(at)), first] / (total * at).sum(1)

        following = numpy.roll(ahead, -1, axis=0)
        onward = weights[tags] * following
        totals = onward.sum(1)
        goes_on = onward[range(len(tags)), numpy.roll(tags, -1)] / totals
        closes = (breaks[tags] * following).sum(1) / totals
        closes[self.lasts] = 1.0
        chances *= closes[ends - 1] * [goes_on[start : end - 1].prod() for start, end in spans]
        return chances.clip(max=1.0).tolist()

    def marginals(self) -> Floats:
        """The chance of each tag at each word, over all paths."""
        behind, ahead = self._messages(numpy.exp(self.moves))
        both = behind / self._weights() * ahead  # each holds the word's own weight
        return both / both.sum(1, keepdims=True)

    def _weights(self) -> Floats:
        scores = self._scores()
        return numpy.exp((scores - scores.max(1, keepdims=True)).clip(min=_FLOOR))

    def _scores(self) -> Floats:
        scores = self.emissions.copy()
        scores[self.firsts] += self.start
        scores[self.lasts] += self.end
        return scores

    def _messages(self, weights: Floats) -> tuple[Floats, Floats]:
        """By word and tag, the weight of the paths up to it and from it on, each to some scale."""
        behind = self._weights()[self._order]
        ahead, back = behind.copy(), weights.T.copy()
        for before, words in self._steps:
            arriving = behind[before].dot(weights)
            behind[words] *= arriving / arriving.max(1, keepdims=True)
        for before, words in reversed(self._steps):
            leaving = ahead[words].dot(back)
            ahead[before] *= leaving / leaving.max(1, keepdims=True)
        return behind[self._places], ahead[self._places]
