"""Attention over sequences that are joined end to end.

The linear layers, nearly all of an encoder's arithmetic, then see no padding. Only attention
pads, within groups of similar length.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy
import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from spacy_lottery.pipeline.dropout import dropout as drop

NAME = "spacy_lottery_packed"


def length_groups(lengths: Sequence[int], ratio: float = 1.5) -> list[list[int]]:
    """Indices of `lengths`, grouped so that padding adds at most `ratio` to any but short ones."""
    groups: list[list[int]] = []
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not groups or lengths[i] > ratio * max(lengths[groups[-1][0]], 12):
            groups.append([])
        groups[-1].append(i)
    return groups


@dataclass
class Layout:
    """How rows of (piece, head) move between the joined form and the padded groups."""

    to_padded: Tensor
    to_joined: Tensor
    biases: list[Tensor]  # for each group, (sequences, 1, 1, longest): 0, or -inf on padding

    @classmethod
    def build(cls, lengths: Sequence[int], heads: int, device: torch.device) -> Layout:
        sizes = numpy.array(lengths)
        starts = sizes.cumsum() - sizes
        rows, real, biases = [], [], []
        for group in length_groups(lengths):
            steps = numpy.arange(sizes[group].max())
            inside = (steps < sizes[group, None])[:, None]
            pieces = starts[group, None, None] + steps * inside
            rows.append((pieces * heads + numpy.arange(heads)[:, None]).ravel())
            real.append(inside.repeat(heads, axis=1).ravel())
            bias = numpy.where(inside[:, None], 0, -numpy.inf)
            biases.append(torch.tensor(bias, dtype=torch.float32, device=device))
        to_padded, places = numpy.concatenate(rows), numpy.flatnonzero(numpy.concatenate(real))
        to_joined = numpy.empty_like(places)
        to_joined[to_padded[places]] = places
        return cls(
            torch.tensor(to_padded, device=device), torch.tensor(to_joined, device=device), biases
        )


class _Pad(torch.autograd.Function):
    """A gather whose backward pass is a gather too, since padding receives no gradient."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, layout: Layout) -> Tensor:
        ctx.layout = layout
        return rows.index_select(0, layout.to_padded)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return grads[0].index_select(0, ctx.layout.to_joined), None


class _Join(torch.autograd.Function):
    """The inverse of `_Pad`. No row is taken twice, so its backward pass needs no sums."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, layout: Layout) -> Tensor:
        ctx.layout = layout
        return rows.index_select(0, layout.to_joined)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        padded = grads[0].new_zeros(len(ctx.layout.to_padded), grads[0].shape[1])
        return padded.index_copy_(0, ctx.layout.to_joined, grads[0]), None


def packed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    layout: Layout,
    scaling: float,
    dropout: float = 0.0,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Take (1, heads, pieces, width) inputs and return (1, pieces, heads, width)."""
    heads, pieces, width = query.shape[1:]
    attend = partial(_attend, scaling=scaling, dropout=dropout, sliding_window=sliding_window)
    if len(layout.biases) == len(layout.biases[0]) == 1:  # one sequence needs no padding
        q, k = query.to(value.dtype), key.to(value.dtype)
        return attend(q, k, value, layout.biases[0]).transpose(1, 2).contiguous(), None
    sizes = [bias.numel() * heads for bias in layout.biases]
    padded = [
        _Pad.apply(x.transpose(1, 2).reshape(-1, width).to(value.dtype), layout).split(sizes)
        for x in (query, key, value)
    ]
    outputs = []
    for bias, *parts in zip(layout.biases, *padded, strict=True):
        q, k, v = (x.view(len(bias), heads, -1, width) for x in parts)
        outputs.append(attend(q, k, v, bias).reshape(-1, width))
    return _Join.apply(torch.cat(outputs), layout).view(1, pieces, heads, width), None


def _attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor,
    *,
    scaling: float,
    dropout: float,
    sliding_window: int | None,
) -> Tensor:
    if sliding_window is not None and sliding_window < q.shape[2]:
        steps = torch.arange(q.shape[2], device=q.device)
        # Finite, so that a padded query keeps some key and gives no NaN.
        bias = bias - 1e9 * ((steps[:, None] - steps).abs() >= sliding_window)
    if q.device.type == "cpu" and (q.requires_grad or q.dtype == torch.bfloat16):
        # PyTorch's fused CPU attention is several times slower in bf16, and going backward.
        weights = torch.add(bias, q @ k.mT, alpha=scaling).softmax(-1)
        return drop(weights.to(v.dtype), dropout) @ v
    return nn.functional.scaled_dot_product_attention(
        q, k, v, bias.to(q.dtype), dropout, scale=scaling
    )


AttentionInterface.register(NAME, packed_attention)
