"""How many steps a stage takes, and its learning rate on the way."""

import math
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from spacy_lottery.errors import LotteryError
from spacy_lottery.training.files import Paths, open_sentences


def last_step(
    path: Paths,
    batch_size: int,
    steps_factor: float,
    min_epochs: float = 1.0,
    epochs: float | None = None,
    limit: int | None = None,
) -> int:
    """The number of the last step, which is what spaCy's `max_steps` means: it counts from 0.

    A stage takes `steps_factor` * sqrt(sentences) steps, so that a small corpus is passed over more
    often than a large one, and at least `min_epochs`. Setting `epochs` replaces both. Of each
    file, at most `limit` sentences count.
    """
    check_budget({"batch_size": batch_size, "epochs": epochs, "limit": limit})
    sentences = sum(file.count(limit) for file in open_sentences(path))
    per_epoch = math.ceil(sentences / batch_size)
    by_size = max(steps_factor * math.sqrt(sentences), min_epochs * per_epoch)
    steps = by_size if epochs is None else epochs * per_epoch
    return max(2, round(steps)) - 1  # a max_steps of 0 would mean no limit


def check_budget(budget: Mapping[str, Any]) -> None:
    for key in ("batch_size", "epochs", "limit"):
        if budget.get(key) is not None and budget[key] <= 0:
            raise LotteryError(f"A budget's {key} must be positive, got {budget[key]}")


def warmup_linear(peak: float, last_step: int, warmup: float = 0.1) -> Iterable[float]:
    """Rise to `peak` over the `warmup` share of the steps, then fall. No step has a rate of 0."""
    steps = last_step + 1
    rising = max(1, round(warmup * steps))
    return (
        peak * max(0.0, min((step + 1) / rising, (steps - step) / (steps - rising + 1)))
        for step in count()
    )
