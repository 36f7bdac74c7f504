"""Importance scores (Eq. 1): |w at the start| * |dL/dw|, summed over the clean stage's steps."""

from pathlib import Path
from typing import Any

import torch
from thinc.api import Optimizer, xp2torch
from torch import Tensor

from spacy_lottery.environment import is_follower
from spacy_lottery.lottery.adam import Key, is_head
from spacy_lottery.lottery.files import save_tensors
from spacy_lottery.lottery.wrapper import Wrapper

FORMAT = "spacy_lottery.importance.v1"


class ImportanceRecorder(Wrapper):
    """Records the scores of the encoder's parameters, and saves them after step `last_step`.

    They are kept by name, since the ids in Thinc's keys differ between processes.
    """

    def __init__(self, inner: Optimizer, path: str | None, last_step: int) -> None:
        super().__init__(inner)
        self.path, self.steps_left = path, last_step + 1
        self._starts: dict[str, Tensor] = {}
        self._sums: dict[str, Tensor] = {}
        self._rows: dict[str, tuple[Tensor, int]] = {}

    def __call__(self, key: Key, weights: Any, gradient: Any, **options: Any) -> tuple[Any, Any]:
        if not is_head(key):  # first, because the step clips and clears the gradient
            self._record(key[1], xp2torch(weights), xp2torch(gradient))
            if "rows" in options:
                self._rows[key[1]] = options["rows"], options["n_rows"]
        return self.inner(key, weights, gradient, **options)

    def _record(self, name: str, weights: Tensor, gradient: Tensor) -> None:
        start = self._starts.get(name, weights[:0])
        if len(start) < len(weights):  # rows not seen before, and so not yet changed
            new = weights[len(start) :].abs()
            self._starts[name] = torch.cat([start, new])
            self._sums[name] = torch.cat([self._sums.get(name, start), torch.zeros_like(new)])
        self._sums[name] += gradient.abs()

    def scores(self) -> dict[str, Tensor]:
        scores = {name: (start * self._sums[name]).cpu() for name, start in self._starts.items()}
        for name, (rows, n_rows) in self._rows.items():
            whole = torch.zeros(n_rows, *scores[name].shape[1:])
            scores[name] = whole.index_copy_(0, rows.cpu(), scores[name])
        return scores

    def state_dict(self) -> dict[str, Any]:
        ours = self.steps_left, self._starts, self._sums, self._rows
        return {"inner": self.inner.state_dict(), "importance": ours}  # type: ignore[attr-defined]

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.inner.load_state_dict(state["inner"])  # type: ignore[attr-defined]
        self.steps_left, self._starts, self._sums, self._rows = state["importance"]

    def step_schedules(self) -> None:
        super().step_schedules()
        self.steps_left -= 1
        if self.steps_left == 0 and self.path and not is_follower():
            save_tensors(self.scores(), Path(self.path), {"format": FORMAT})


def record_importance(inner: Optimizer, path: str | None, last_step: int) -> Optimizer:
    return ImportanceRecorder(inner, path, last_step) if path else inner
