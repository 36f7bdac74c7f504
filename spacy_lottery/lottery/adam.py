"""AdamW as a Thinc optimizer, on PyTorch's fused kernel."""

from collections.abc import Iterable
from typing import Any

import torch
from thinc.api import Optimizer, xp2torch
from torch import Tensor
from torch.optim.adamw import adamw

Key = tuple[int, str]


def is_head(key: Key) -> bool:
    """The component prefixes its head's parameter names, and the encoder none."""
    return key[1].startswith("head.")


class FusedAdam(Optimizer):
    """One pass over a parameter, where Thinc's Adam makes a dozen.

    Vectors (biases and layer norms) get no decay. The head, which starts untrained, gets
    `head_scale` times the rate. As in Thinc, gradients are clipped one tensor at a time.
    """

    # The encoder may then pass only some `rows` of an embedding, which has `n_rows` in all.
    takes_rows = True

    def __init__(self, learn_rate: Any, *, head_scale: float, **settings: Any) -> None:
        super().__init__(learn_rate, use_averages=False, **settings)
        self.head_scale = head_scale
        self.state: dict[Key, tuple[Tensor, Tensor, Tensor]] = {}
        self._restored: dict[str, tuple[Tensor, Tensor, Tensor]] = {}
        self._steps = 0

    def step_schedules(self) -> None:
        super().step_schedules()
        self._steps += 1

    def state_dict(self) -> dict[str, Any]:
        """By parameter name, since the ids in Thinc's keys differ between processes."""
        moments = self._restored | {name: state for (_, name), state in self.state.items()}
        return {"steps": self._steps, "moments": moments}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._restored = state["moments"]
        while self._steps < state["steps"]:
            self.step_schedules()

    def __call__(
        self,
        key: Key,
        weights: Any,
        gradient: Any,
        *,
        lr_scale: float = 1.0,
        **rows: Any,
    ) -> tuple[Any, Any]:
        w, g = xp2torch(weights), xp2torch(gradient)
        first, second, steps = self._state(key, w)
        excess = None
        if self.grad_clip:
            excess = (torch.dot(g.view(-1), g.view(-1)).sqrt() / self.grad_clip).clamp(min=1.0)
            if not g.is_cuda and excess == 1:  # spares the kernel a write of the whole gradient
                excess = None
        adamw(
            [w], [g], [first], [second], [], [steps],
            fused=True,
            grad_scale=excess,
            amsgrad=False,
            maximize=False,
            beta1=self.b1,
            beta2=self.b2,
            eps=self.eps,
            lr=self.learn_rate * lr_scale * (self.head_scale if is_head(key) else 1),
            weight_decay=self.L2 if w.ndim > 1 else 0.0,
        )  # fmt: skip
        g.zero_()  # Thinc's own layers rely on it
        return weights, gradient

    def _state(self, key: Key, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The two moments and the step count. Moments grow with the rows in use."""
        if key not in self.state:
            fresh = weights[:0].clone(), weights[:0].clone(), weights.new_zeros(())
            self.state[key] = self._restored.pop(key[1], fresh)
        first, second, steps = self.state[key]
        if len(first) < len(weights):
            new = torch.zeros_like(weights[len(first) :])
            self.state[key] = (torch.cat([first, new]), torch.cat([second, new]), steps)
        return self.state[key]


def build_adam(
    learn_rate: float | Iterable[float],
    head_scale: float = 10.0,
    L2: float = 0.01,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    grad_clip: float = 1.0,
) -> Optimizer:
    return FusedAdam(
        learn_rate,
        head_scale=head_scale,
        L2=L2,
        beta1=beta1,
        beta2=beta2,
        eps=eps,
        grad_clip=grad_clip,
    )
