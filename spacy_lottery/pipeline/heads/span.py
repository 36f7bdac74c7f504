"""A biaffine span classifier with boundary smoothing (Zhu and Li, ACL 2022)."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from spacy_lottery.pipeline.heads.base import Entity, Head, HeadFactory, known_words

_LSTM, _HIDDEN, _WIDTH_SIZE, _WIDTH_ROWS = 200, 150, 25, 8


class SpanHead(Head):
    """score_c(i, j) = s_i' U_c e_j + W_c [s_i; e_j; w_(j-i)] + b_c, for spans up to `max_words`.

    `epsilon` of each gold span's mass goes to the spans within `distance` of it; 0 turns that off.
    """

    class_axes: ClassVar[dict[str, int]] = {"bilinear": 1, "output.weight": 1, "output.bias": 1}

    def __init__(
        self, width: int, n_types: int, max_words: int, epsilon: float, distance: int
    ) -> None:
        super().__init__(n_types)
        self.max_words, self.epsilon, self.distance = max_words, epsilon, distance
        self.lstm = nn.LSTM(width, _LSTM // 2, bidirectional=True)
        self.starts, self.ends = (
            nn.Sequential(nn.Dropout(0.4), nn.Linear(_LSTM, _HIDDEN), nn.ReLU(), nn.Dropout(0.2))
            for _ in range(2)
        )
        self.widths = nn.Parameter(torch.randn(_WIDTH_ROWS, _WIDTH_SIZE) / _WIDTH_SIZE**0.5)
        self.bilinear = nn.Parameter(torch.empty(self.n_classes, _HIDDEN, _HIDDEN))
        self.output = nn.Linear(2 * _HIDDEN + _WIDTH_SIZE, self.n_classes)
        nn.init.orthogonal_(self.bilinear)
        nn.init.orthogonal_(self.output.weight)
        nn.init.zeros_(self.output.bias)
        # Nearly all spans are no entity. A short run should not spend its steps learning that.
        nn.init.constant_(self.output.bias[:1], 5.0)

    def forward(self, words: Tensor, lengths: Sequence[int]) -> Tensor:
        """Log-probabilities, (words, max_words, classes): [i, w] is the span from i to i + w."""
        rnn = nn.utils.rnn
        sizes = [length for length in lengths if length]
        places = torch.arange(len(words), device=words.device).split(sizes)
        packed = rnn.pack_sequence(list(places), enforce_sorted=False)
        inputs = nn.functional.dropout(words[packed.data], 0.5, self.training)
        states = self.lstm(packed._replace(data=inputs))[0].data[packed.data.argsort()]
        starts, ends = self.starts(states), self.ends(states)
        ends = nn.functional.pad(ends, (0, 0, 0, self.max_words - 1)).unfold(0, self.max_words, 1)
        by_start, by_end, by_width = self.output.weight.split([_HIDDEN, _HIDDEN, _WIDTH_SIZE], 1)
        rows = torch.arange(self.max_words).clamp(max=_WIDTH_ROWS - 1)
        widths = nn.functional.dropout(self.widths[rows], 0.2, self.training)
        scores = ((torch.einsum("ih,chg->icg", starts, self.bilinear) + by_end) @ ends).mT
        scores = scores + (starts @ by_start.T)[:, None] + widths @ by_width.T + self.output.bias
        return scores.log_softmax(-1)

    def loss(self, scores: Tensor, lengths: Sequence[int], allowed: Tensor) -> Tensor:
        known = known_words(allowed).cpu().numpy()
        tags = allowed.int().argmax(-1).cpu().numpy() * known
        usable = self._spans_within(known, lengths)
        targets = self.smoothed_targets(tags, usable).to(scores.device)
        logs = (targets[..., 1:] * scores[..., 1:]).sum(-1)
        # A span of O words may still be of a type that its corpus does not cover.
        uncovered = allowed[:, 1::2] & allowed[:, :1]
        nothing = torch.cat([torch.ones_like(allowed[:, :1]), uncovered], -1)[:, None]
        logs = logs + targets[..., 0] * scores.masked_fill(~nothing, -1e4).logsumexp(-1)
        return -logs[torch.from_numpy(usable).to(scores.device)].sum() / max(known.sum(), 1)

    def smoothed_targets(self, tags: NDArray[numpy.int64], usable: NDArray[numpy.bool_]) -> Tensor:
        """The distribution over classes for each span, from the words' BIO tags."""
        targets = numpy.zeros((*usable.shape, self.n_classes), dtype=numpy.float32)

        def exists(first: int, last: int) -> bool:
            fits = 0 <= first <= last < min(len(tags), first + self.max_words)
            return fits and usable[first, last - first]

        for first in numpy.flatnonzero(tags % 2).tolist():
            last, kind = first, (tags[first] + 1) // 2
            while last + 1 < len(tags) and tags[last + 1] == tags[first] + 1:
                last += 1
            if not exists(first, last):
                continue
            kept = 1.0
            for d in range(1, self.distance + 1):
                share = self.epsilon / (4 * d * self.distance)
                for shift in range(-d, d + 1):
                    for end_shift in {d - abs(shift), abs(shift) - d}:
                        i, j = first + shift, last + end_shift
                        # The second test keeps the mass inside the entity's own document.
                        if exists(i, j) and exists(min(i, first), max(i, first)):
                            targets[i, j - i, kind] += share
                            kept -= share
            targets[first, last - first, kind] += kept
        total = targets.sum(-1, keepdims=True)
        targets /= numpy.maximum(total, 1)
        targets[..., :1] = numpy.maximum(1 - total, 0)
        return torch.from_numpy(targets)

    def decode(
        self, scores: Tensor, lengths: Sequence[int], taken: NDArray[numpy.bool_]
    ) -> list[Entity]:
        logs, classes = (x.cpu().numpy() for x in scores.max(-1))
        found = numpy.argwhere((classes > 0) & self._spans_within(~taken, lengths)).tolist()
        taken = taken.copy()
        entities = []
        for start, extra in sorted(found, key=lambda span: -logs[span[0], span[1]]):
            end = start + extra + 1
            if not taken[start:end].any():
                taken[start:end] = True
                confidence = float(numpy.exp(logs[start, extra]))
                entities.append(Entity(start, end, int(classes[start, extra]) - 1, confidence))
        return sorted(entities)

    def _spans_within(
        self, free: NDArray[numpy.bool_], lengths: Sequence[int]
    ) -> NDArray[numpy.bool_]:
        """(words, max_words): the spans that lie in one document and on `free` words only."""
        places = numpy.arange(len(free))
        next_gap = numpy.minimum.accumulate(numpy.where(free, len(free), places)[::-1])[::-1]
        room = numpy.minimum(next_gap, numpy.cumsum(lengths).repeat(lengths)) - places
        return numpy.arange(self.max_words) < room[:, None]


def build_span_head(max_words: int = 24, epsilon: float = 0.1, distance: int = 1) -> HeadFactory:
    if not 0 <= epsilon < 1 or distance < 1 or max_words < 1:
        raise ValueError(
            "The span head needs 0 <= epsilon < 1, distance >= 1 and max_words >= 1, "
            f"got {epsilon}, {distance} and {max_words}"
        )
    return partial(SpanHead, max_words=max_words, epsilon=epsilon, distance=distance)
