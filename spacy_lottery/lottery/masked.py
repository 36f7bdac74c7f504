"""The optimizer wrapper that suppresses the parameters that are not safe (Eq. 4)."""

from pathlib import Path
from typing import Any

import torch
from thinc.api import Optimizer, xp2torch
from torch import Tensor

from spacy_lottery.errors import LotteryError
from spacy_lottery.lottery.adam import Key, is_head
from spacy_lottery.lottery.mask import Mask
from spacy_lottery.lottery.wrapper import Wrapper


class MaskedOptimizer(Wrapper):
    """Multiplies the gradient by the mask, and the step that results by the mask again.

    The gradient alone is not enough. Adam divides a constant factor out of it, and weight decay
    moves a weight whose gradient is zero. The head and other components are left alone.
    """

    def __init__(self, inner: Optimizer, mask: Mask) -> None:
        super().__init__(inner)
        self.mask = mask
        self._factors: dict[str, float | Tensor] = {}
        self._encoder: int | None = None  # its id in the keys
        self._unnamed: set[Key] = set()
        self._first_step = True

    def __call__(
        self, key: Key, weights: Any, gradient: Any, *, lr_scale: float = 1.0, **rows: Any
    ) -> tuple[Any, Any]:
        if key[1] not in self.mask.safe:
            # Thinc's own layers have bare names such as "W", and ids that may equal the encoder's.
            if "." in key[1] and not is_head(key):
                self._unnamed.add(key)
            return self.inner(key, weights, gradient, lr_scale=lr_scale, **rows)
        self._encoder = key[0]
        w = xp2torch(weights)
        factor = self._factor(key[1], (rows.get("n_rows", len(w)), *w.shape[1:]), w.device)
        if isinstance(factor, float):  # the same for the whole tensor: no copy is needed
            xp2torch(gradient).mul_(factor)
            return self.inner(key, weights, gradient, lr_scale=lr_scale * factor, **rows)
        if rows:
            factor = factor[rows["rows"]]
        before = w.clone()
        xp2torch(gradient).mul_(factor)
        weights, gradient = self.inner(key, weights, gradient, lr_scale=lr_scale, **rows)
        after = xp2torch(weights)
        torch.lerp(before, after, factor, out=after)  # exact at 0 and at 1
        return weights, gradient

    def _factor(self, name: str, shape: tuple[int, ...], device: torch.device) -> float | Tensor:
        if name not in self._factors:
            safe = self.mask.safe[name]
            if safe.shape != shape:
                raise _other_encoder(f"its {name} is {tuple(safe.shape)}, not {shape}")
            whole = bool(safe.all())
            factors = self.mask.factors
            self._factors[name] = factors[0] if whole else torch.where(safe.to(device), *factors)
        return self._factors[name]

    def step_schedules(self) -> None:
        # Outside spaCy's loop, `nlp.update` gives the encoder each gradient one step late.
        if self._factors or self._unnamed or not self._first_step:
            self._check_fit()
        self._first_step = False
        super().step_schedules()

    def _check_fit(self) -> None:
        if unused := self.mask.safe.keys() - self._factors.keys():
            raise _other_encoder(f"no gradient reached {min(unused)}")
        if missing := [name for owner, name in self._unnamed if owner == self._encoder]:
            raise _other_encoder(f"it lacks {min(missing)}")


def mask_optimizer(inner: Optimizer, path: str | None) -> Optimizer:
    return MaskedOptimizer(inner, Mask.load(Path(path))) if path else inner


def _other_encoder(why: str) -> LotteryError:
    return LotteryError(f"The mask was made for another encoder: {why}. Make it again.")
