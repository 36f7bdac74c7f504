"""Which parameters are safe (Eq. 2), and how far the others may move."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy
import torch
from torch import Tensor

from spacy_lottery.errors import LotteryError
from spacy_lottery.lottery.files import load_tensors, save_tensors

FORMAT = "spacy_lottery.mask.v1"
# The factors on the updates of (safe, other) parameters.
KINDS = {"soft": (0.9, 0.1), "hard": (1.0, 0.0), "random": (1.0, 0.0), "none": (1.0, 1.0)}
RANKINGS = ("global", "layers")


@dataclass
class Mask:
    safe: dict[str, Tensor]  # boolean, by parameter name
    factors: tuple[float, float]

    def masked_shares(self) -> dict[str, float]:
        """The share that is not safe in each layer and in "all". Ties can make it differ from p."""
        masked: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        for name in sorted(self.safe, key=layer_number):
            for part in (_part(name), "all"):
                masked[part] += self.safe[name].numel() - int(self.safe[name].count_nonzero())
                sizes[part] += self.safe[name].numel()
        return {part: masked[part] / sizes[part] for part in sorted(sizes, key="all".__eq__)}

    def save(self, path: Path) -> None:
        bits = {name: torch.from_numpy(numpy.packbits(x.numpy())) for name, x in self.safe.items()}
        shapes = {name: list(x.shape) for name, x in self.safe.items()}
        save_tensors(bits, path, {"format": FORMAT, "factors": self.factors, "shapes": shapes})

    @classmethod
    def load(cls, path: Path) -> Mask:
        bits, about = load_tensors(path, FORMAT)
        safe = {}
        try:
            for name, shape in about["shapes"].items():
                flat = numpy.unpackbits(bits[name].numpy())[: math.prod(shape)]
                safe[name] = torch.from_numpy(flat.view(bool).reshape(shape))
            return cls(safe, tuple(about["factors"]))
        except KeyError, TypeError, ValueError:
            raise LotteryError(f"{path} is damaged: its header does not fit its data") from None


def check_mask_settings(kind: str, ranking: str, ratio: float | None) -> None:
    if kind not in KINDS:
        raise LotteryError(f"Unknown mask {kind!r}. Choose from: {', '.join(KINDS)}")
    if ranking not in RANKINGS:
        raise LotteryError(f"Unknown ranking {ranking!r}. Choose from: {', '.join(RANKINGS)}")
    if ratio is not None and not 0 < ratio <= 1:
        raise LotteryError(f"The ratio of safe parameters must be in (0, 1], got {ratio}")


def make_mask(
    scores: dict[str, Tensor],
    ratio: float,
    kind: str = "soft",
    ranking: str = "global",
    seed: int = 0,
) -> Mask:
    """Mark the `ratio` of parameters that score highest as safe.

    The "global" ranking is the paper's, and mostly masks embeddings of wordpieces that the clean
    set lacks. "layers" ranks only the encoder's layers, and counts the rest as safe. Equal scores
    share one fate, and a score of zero is never safe.
    """
    check_mask_settings(kind, ranking, ratio)
    safe = {name: torch.ones(x.shape, dtype=torch.bool) for name, x in scores.items()}
    ranked = [name for name in sorted(scores) if ranking == "global" or layer_number(name) >= 0]
    if not ranked:
        raise LotteryError("This encoder has no numbered layers: use the global ranking")
    if kind == "random":
        generator = torch.Generator().manual_seed(seed)
        safe |= {name: torch.rand(safe[name].shape, generator=generator) < ratio for name in ranked}
    elif kind != "none":
        values = torch.cat([scores[name].view(-1) for name in ranked]).numpy()
        cut = len(values) - max(1, round(ratio * len(values)))
        values.partition(cut)
        lowest = float(values[cut])
        safe |= {name: scores[name] >= lowest if lowest else scores[name] > 0 for name in ranked}
    return Mask(safe, KINDS[kind])


def layer_number(name: str) -> int:
    match = re.search(r"\.(\d+)\.", name)
    return int(match[1]) if match else -1


def _part(name: str) -> str:
    if layer_number(name) >= 0:
        return f"layer {layer_number(name)}"
    return "embeddings" if "embed" in name else "other"
