"""The report's third part: what did training do?"""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy

from spacy_lottery.lottery.mask import Mask

_POINTS = 120
_IN_LAYER = re.compile(r"\.(\d+)\.(.+)\.weight$")
_MATRICES = {
    "attention.self.query": "query",
    "attention.self.key": "key",
    "attention.self.value": "value",
    "attention.output.dense": "attention out",
    "intermediate.dense": "feed-forward in",
    "output.dense": "feed-forward out",
}


def describe_stage(name: str, phase: str, outcome: Mapping[str, Any]) -> dict[str, Any]:
    """Its losses are [step, the mean since the point before]."""
    losses = numpy.array(outcome.get("losses", ()), float)
    parts = numpy.array_split(numpy.arange(len(losses)), max(1, min(_POINTS, len(losses) // 3)))
    return {
        "name": name,
        "phase": phase,
        "seconds": outcome["seconds"],
        "losses": [[int(x[-1]) + 1, float(losses[x].mean())] for x in parts if len(x)],
    }


def describe_mask(outcome: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """With the share that is safe in each weight matrix, by layer or else by name."""
    layers, others = defaultdict[str, dict[str, float]](dict), {}
    tensors = Mask.load(path).safe
    for name, safe in sorted(tensors.items(), key=lambda item: _order(item[0])):
        if safe.ndim < 2:
            continue
        share = int(safe.count_nonzero()) / safe.numel()
        if match := _IN_LAYER.search(name):
            layers[match[1]][_MATRICES.get(match[2], match[2])] = share
        else:
            others[name.removesuffix(".weight").rpartition(".")[2].replace("_", " ")] = share
    return {
        **{key: outcome[key] for key in ("kind", "ranking", "p", "p_from", "labelled_words")},
        "safe": 1 - outcome["masked"]["all"],
        "safe_by_layer": {layer: layers[layer] for layer in sorted(layers, key=int)},
        "safe_elsewhere": others,
    }


def _order(name: str) -> int:
    return next((i for i, known in enumerate(_MATRICES) if known in name), len(_MATRICES))
