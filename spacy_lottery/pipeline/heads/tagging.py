"""Heads that give each word a tag: a plain softmax, RoSTER's two-part output, and a CRF."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from spacy_lottery.pipeline.chain import Chain, Floats
from spacy_lottery.pipeline.heads.base import Entity, Head, HeadFactory, known_words, mean_where

_NEVER = -1e4  # a score that no path survives, and that keeps gradients finite


class SoftmaxHead(Head):
    """One linear layer over BIO tags. Decoding finds the best sequence that is valid.

    Words are scored one by one, so a doubtful stretch falls into fragments. Against that, decoding
    charges each entity `entity_cost`, and one that touches another of its type `split_cost` more.
    """

    prefixes: ClassVar[tuple[str, ...]] = ("B-", "I-")
    class_axes: ClassVar[dict[str, int]] = {"output.weight": 1, "output.bias": 1}
    first_bias: ClassVar[float] = 2.0

    def __init__(
        self,
        width: int,
        n_types: int,
        dropout: float,
        entity_cost: float = 0.0,
        split_cost: float = 0.0,
    ) -> None:
        super().__init__(n_types)
        self.entity_cost, self.split_cost = entity_cost, split_cost
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(width, self.n_classes)
        nn.init.normal_(self.output.weight, std=0.02)
        nn.init.zeros_(self.output.bias)
        # Where labels leave open whether a word is O or of some type, training settles on O.
        nn.init.constant_(self.output.bias[:1], self.first_bias)
        tags = numpy.arange(self.n_classes)
        self.tag_types = (tags - 1) // len(self.prefixes)  # -1 for O
        self._inside = (tags > 0) & (tags % len(self.prefixes) == 0)
        self._continues = (self.tag_types[:, None] == self.tag_types) & self._inside

    def forward(self, words: Tensor, lengths: Sequence[int]) -> Tensor:
        """Log-probabilities of the tags, (words, tags)."""
        return self.output(self.dropout(words)).log_softmax(-1)

    def own_tags(self, allowed: Tensor) -> Tensor:
        """Turn allowed BIO tags into allowed tags of this head."""
        return allowed

    def log_likelihoods(self, scores: Tensor, allowed: Tensor) -> Tensor:
        """For each word, the log of the probability of its allowed tags."""
        return scores.masked_fill(~self.own_tags(allowed), _NEVER).logsumexp(-1)

    def loss(self, scores: Tensor, lengths: Sequence[int], allowed: Tensor) -> Tensor:
        return mean_where(-self.log_likelihoods(scores, allowed), known_words(allowed))

    def chain(self, scores: Tensor | Floats, lengths: Sequence[int]) -> Chain:
        moves, start, end = self._transitions()
        if len(self.prefixes) > 1:
            moves = numpy.where(self._inside & ~self._continues, -numpy.inf, moves)
            start = numpy.where(self._inside, -numpy.inf, start)
        return Chain(_array(scores), lengths, moves, start, end)

    def decode(
        self, scores: Tensor, lengths: Sequence[int], taken: NDArray[numpy.bool_]
    ) -> list[Entity]:
        chain = self.chain(scores, lengths)
        chain.emissions[taken, 1:] = -numpy.inf
        tags, _ = chain.best_path()
        goes_on = self._continues[numpy.roll(tags, 1), tags]
        goes_on[chain.firsts] = False
        starts = numpy.flatnonzero((tags > 0) & ~goes_on).tolist()
        ends = (numpy.flatnonzero((tags > 0) & ~numpy.roll(goes_on, -1)) + 1).tolist()
        spans = list(zip(starts, ends, strict=True))
        confidences = chain.span_probabilities(tags, spans, self._continues)
        return [
            Entity(start, end, int(self.tag_types[tags[start]]), confidence)
            for (start, end), confidence in zip(spans, confidences, strict=True)
        ]

    def _transitions(self) -> tuple[Floats, Floats, Floats]:
        begins = (self.tag_types >= 0) & ~self._inside
        same_type = self.tag_types[:, None] == self.tag_types
        moves = -(self.entity_cost + self.split_cost * same_type) * begins
        return moves, moves[0], numpy.zeros(self.n_classes)


class TwoPartHead(SoftmaxHead):
    """RoSTER's output over IO tags: P(O) = 1 - e and P(k) = e * t_k.

    e is the sigmoid of the first logit, and t the softmax of the others.
    """

    prefixes: ClassVar[tuple[str, ...]] = ("I-",)
    first_bias: ClassVar[float] = -1.0

    def forward(self, words: Tensor, lengths: Sequence[int]) -> Tensor:
        entity, types = self.output(self.dropout(words)).tensor_split([1], dim=-1)
        log_sigmoid = nn.functional.logsigmoid
        return torch.cat([log_sigmoid(-entity), log_sigmoid(entity) + types.log_softmax(-1)], -1)

    def own_tags(self, allowed: Tensor) -> Tensor:
        return torch.cat([allowed[:, :1], allowed[:, 1::2] | allowed[:, 2::2]], -1)


class CRFHead(SoftmaxHead):
    """A linear-chain CRF over BIO tags. Invalid moves are forbidden in decoding only."""

    class_axes: ClassVar[dict[str, int]] = SoftmaxHead.class_axes | {
        "moves": 2,
        "start": 1,
        "end": 1,
    }

    def __init__(self, width: int, n_types: int, dropout: float) -> None:
        super().__init__(width, n_types, dropout)
        self.moves = nn.Parameter(torch.zeros(self.n_classes, self.n_classes))
        self.start = nn.Parameter(torch.zeros(self.n_classes))
        self.end = nn.Parameter(torch.zeros(self.n_classes))

    def forward(self, words: Tensor, lengths: Sequence[int]) -> Tensor:
        """Unnormalised emission scores, (words, tags)."""
        return self.output(self.dropout(words))

    def sequence_log_likelihoods(
        self, scores: Tensor, lengths: Sequence[int], allowed: Tensor
    ) -> Tensor:
        """For each document, the log of the total probability of the paths that are allowed."""
        both = torch.stack([scores.masked_fill(~allowed, _NEVER), scores], 1)
        padded = nn.utils.rnn.pad_sequence(list(both.split(list(lengths))))  # (step, doc, 2, tag)
        sizes = torch.tensor(lengths, device=scores.device)
        steps = padded.unbind()
        forward = self.start + steps[0]
        for i, emissions in enumerate(steps[1:], 1):
            moved = (forward[..., None] + self.moves).logsumexp(-2) + emissions
            forward = torch.where((sizes > i)[:, None, None], moved, forward)
        permitted, total = (forward + self.end).logsumexp(-1).unbind(-1)
        return permitted - total

    def loss(self, scores: Tensor, lengths: Sequence[int], allowed: Tensor) -> Tensor:
        logs = self.sequence_log_likelihoods(scores, lengths, allowed)
        return -logs.sum() / known_words(allowed).sum().clamp(min=1)

    def _transitions(self) -> tuple[Floats, Floats, Floats]:
        return _array(self.moves), _array(self.start), _array(self.end)


def build_softmax_head(
    dropout: float = 0.1, entity_cost: float = 0.0, split_cost: float = 0.0
) -> HeadFactory:
    return partial(SoftmaxHead, dropout=dropout, entity_cost=entity_cost, split_cost=split_cost)


def build_two_part_head(dropout: float = 0.1) -> HeadFactory:
    return partial(TwoPartHead, dropout=dropout)


def build_crf_head(dropout: float = 0.1) -> HeadFactory:
    return partial(CRFHead, dropout=dropout)


def _array(values: Tensor | Floats) -> Floats:
    return torch.as_tensor(values).detach().cpu().numpy().astype(numpy.float64)
