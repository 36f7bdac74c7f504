"""The soft labels of self-training (Xie et al. 2016), which BOND and RoSTER share."""

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor


def sharpen(f: NDArray[numpy.float32]) -> NDArray[numpy.float32]:
    """y_ic = (f_ic^2 / g_c) / sum_d (f_id^2 / g_d), where g_c = sum_i f_ic."""
    return normalise(f**2 / numpy.maximum(f.sum(0), 1e-12))


def normalise(rows: NDArray[numpy.float32]) -> NDArray[numpy.float32]:
    return rows / numpy.maximum(rows.sum(1, keepdims=True), 1e-30)


def divergence(target: Tensor, log_probabilities: Tensor) -> Tensor:
    """KL(target || model) for each word."""
    return (torch.xlogy(target, target) - target * log_probabilities).sum(-1)
