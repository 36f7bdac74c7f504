"""ControSTER's Monte Carlo split (appendix A.4), which gives rare types their share."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from spacy.tokens import Doc

from spacy_lottery.data.texts import text_key
from spacy_lottery.errors import LotteryError

PAPER_SHARES = {"train": 0.7, "dev": 0.1, "test": 0.2}


def split_docs(
    docs: Iterable[Doc],
    shares: Mapping[str, float] = PAPER_SHARES,
    *,
    trials: int = 10_000,
    seed: int = 0,
) -> dict[str, list[Doc]]:
    """The best of `trials` random splits, with each part in its original order.

    Shares are relative, and a part whose share is 0 is left out. A split's cost is the sum over
    parts and types of ((entities - ideal) / ideal) ** 2, so a rare type weighs as much as a
    common one. Repeats of a text stay together, so that none is both trained and tested on.
    """
    if not all(0 <= share < math.inf for share in shares.values()) or not any(shares.values()):
        raise LotteryError(f"Shares must be 0 or more and not all 0, but they are {dict(shares)}.")
    if trials < 1 or seed < 0:
        raise LotteryError(f"Give 1 or more trials and a seed of 0 or more, not {trials}, {seed}.")
    docs = list(docs)
    names = [name for name, share in shares.items() if share]
    weights = np.array([shares[name] for name in names]) / sum(shares.values())
    keys: dict[bytes, int] = {}
    groups = np.array([keys.setdefault(text_key(doc.text), len(keys)) for doc in docs])
    if len(keys) < len(names):
        raise LotteryError(f"{len(keys)} distinct sentences cannot fill {len(names)} parts.")

    labels: dict[str, int] = {}
    entities = [
        (group, labels.setdefault(ent.label_, len(labels)))
        for group, doc in zip(groups, docs, strict=True)
        for ent in doc.ents
    ]
    # Size counts as one more type, since repeats can make it stray too.
    entities += [(group, len(labels)) for group in groups]
    owners, types = np.array(entities).T
    ideal = np.outer(weights, np.bincount(types))

    rng = np.random.default_rng(seed)
    parts = np.repeat(np.arange(len(names)), _sizes(weights, len(keys)))
    best, lowest = parts, math.inf
    for _ in range(trials):
        rng.shuffle(parts)
        counts = np.bincount(parts[owners] * ideal.shape[1] + types, minlength=ideal.size)
        cost = np.square(counts / ideal.ravel() - 1).sum()
        if cost < lowest:
            best, lowest = parts.copy(), cost
    return {
        name: [docs[i] for i in np.flatnonzero(best[groups] == part)]
        for part, name in enumerate(names)
    }


def _sizes(weights: np.ndarray, total: int) -> np.ndarray:
    """Whole sizes near the shares, none of them 0."""
    sizes = np.maximum(np.floor(weights * total), 1).astype(int)
    while excess := int(sizes.sum()) - total:
        surplus = sizes - weights * total
        if excess > 0:
            sizes[np.argmax(np.where(sizes > 1, surplus, -np.inf))] -= 1
        else:
            sizes[np.argmin(surplus)] += 1
    return sizes
