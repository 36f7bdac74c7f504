"""A linear layer that moves less memory under bf16 autocast. Its results are the same."""

from typing import Any

import torch
from torch import Tensor, nn


class _Halved(torch.autograd.Function):
    """A cast to bf16 whose gradient is not cast back."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor) -> Tensor:
        return weight.bfloat16()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        return grads[0]


class FastLinear(nn.Linear):
    """In prediction it keeps its bf16 weights, where autocast would cast them on every call.

    In training its gradient stays in bf16. The optimizer's step widens one tensor at a time, and
    then finds it in the processor's cache.
    """

    cast: Tensor | None = None
    once_a_pass = False  # or else autocast's own cache saves more

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled(input.device.type):
            return super().forward(input)
        return self._train(input) if torch.is_grad_enabled() else self._predict(input)

    def _train(self, input: Tensor) -> Tensor:
        if not self.once_a_pass:
            return super().forward(input)
        weight: Any = self.weight
        weight.grad_dtype = None
        if weight.grad is not None:  # several passes add up in full precision
            weight.grad = weight.grad.float()
        return nn.functional.linear(input, _Halved.apply(weight), self.bias)

    def _predict(self, input: Tensor) -> Tensor:
        if self.cast is None or self.cast.device != input.device:
            self.cast = self.weight.to(torch.bfloat16)
            if input.is_cpu:  # oneDNN would rearrange the weights for each product
                self.cast = torch.ops.mkldnn._reorder_linear_weight(self.cast)
        if not input.is_cpu:
            return nn.functional.linear(input, self.cast, self.bias)
        bias = None if self.bias is None else self.bias.bfloat16()
        return torch.ops.mkldnn._linear_pointwise(input.bfloat16(), self.cast, bias, "none", [], "")

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"cast": None}  # oneDNN's tensors cannot be copied or pickled
