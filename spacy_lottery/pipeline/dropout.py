"""Dropout whose masks are slices of a pool drawn once.

On a CPU, drawing fresh random numbers for every mask takes a tenth of a training step.
"""

from functools import cache

import torch
from torch import Tensor, nn

_POOL = 1 << 23


def dropout(x: Tensor, rate: float) -> Tensor:
    if not rate:
        return x
    if x.device.type != "cpu" or x.numel() > _POOL // 2:
        return nn.functional.dropout(x, rate)
    start = int(torch.randint(_POOL - x.numel(), ()))
    return x * _pool(rate, x.dtype)[start : start + x.numel()].view(x.shape)


class PooledDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p) if self.training else input


@cache
def _pool(rate: float, dtype: torch.dtype) -> Tensor:
    # Its own generator: a run's seed decides the slices, whether or not the pool is cached.
    kept = torch.rand(_POOL, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)
