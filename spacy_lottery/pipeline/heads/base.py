"""What the component asks of a head."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class Entity(NamedTuple):
    """A span over a batch's joined words."""

    start: int
    end: int
    type: int
    confidence: float


class Head(nn.Module):
    """Scores the words of several documents, which are joined end to end and have `lengths`."""

    prefixes: ClassVar[tuple[str, ...]] = ("",)  # the classes are O, then these for each type
    class_axes: ClassVar[dict[str, int]]  # how many of a parameter's first axes run over classes

    def __init__(self, n_types: int) -> None:
        super().__init__()
        self.n_types = n_types
        self.n_classes = 1 + n_types * len(self.prefixes)

    def forward(self, words: Tensor, lengths: Sequence[int]) -> Tensor:
        """Map (words, width) vectors to scores with one row a word."""
        raise NotImplementedError

    def loss(self, scores: Tensor, lengths: Sequence[int], allowed: Tensor) -> Tensor:
        """The negative log-likelihood of the `allowed` BIO tags, per known word."""
        raise NotImplementedError

    def decode(
        self, scores: Tensor, lengths: Sequence[int], taken: NDArray[numpy.bool_]
    ) -> list[Entity]:
        """Entities in order, none overlapping another or a word that is already `taken`."""
        raise NotImplementedError

    @torch.no_grad()
    def inherit(self, old: Head, types: dict[int, int]) -> None:
        """Copy all that `old` knows of the shared types, given as {our index: its index}."""
        each = range(len(self.prefixes))
        ours = [0, *(1 + len(each) * t + i for t in types for i in each)]
        theirs = [0, *(1 + len(each) * t + i for t in types.values() for i in each)]
        for name, parameter in self.named_parameters():
            axes = self.class_axes.get(name, 0)
            source = old.get_parameter(name)
            parameter[numpy.ix_(*[ours] * axes)] = source[numpy.ix_(*[theirs] * axes)]


HeadFactory = Callable[[int, int], Head]  # (vector width, number of types)


def known_words(allowed: Tensor) -> Tensor:
    return ~allowed.all(-1)


def mean_where(values: Tensor, weights: Tensor) -> Tensor:
    """A weighted mean that is 0, with a zero gradient, when nothing has weight."""
    return (values * weights).sum() / weights.sum().clamp(min=1e-9)
