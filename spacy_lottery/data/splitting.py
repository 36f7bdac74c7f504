"""ControSTER's Monte Carlo split (appendix A.4), which gives rare types their share."""

import math
from array import array
from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
from spacy.tokens import Doc

from spacy_lottery.data.texts import text_key
from spacy_lottery.data.tokens import doc_text
from spacy_lottery.errors import LotteryError

PAPER_SHARES = {"train": 0.7, "dev": 0.1, "test": 0.2}


def split_docs(
    docs: Iterable[Doc],
    shares: Mapping[str, float] = PAPER_SHARES,
    *,
    trials: int = 10_000,
    seed: int = 0,
) -> dict[str, list[Doc]]:
    """The parts that `choose_split` gives, each in its original order."""
    docs = list(docs)
    chosen = choose_split(docs, shares, trials=trials, seed=seed)
    return {name: list(compress(docs, members)) for name, members in chosen.items()}


def choose_split(
    docs: Iterable[Doc], shares: Mapping[str, float], *, trials: int, seed: int
) -> dict[str, np.ndarray]:
    """The best of `trials` random splits: for each part, whether each doc is in it. None is kept.

    Shares are relative, and a part whose share is 0 is left out. A split's cost is the sum over
    parts and types of ((entities - ideal) / ideal) ** 2, so a rare type weighs as much as a
    common one. Repeats of a text stay together, so that none is both trained and tested on.
    """
    if not all(0 <= share < math.inf for share in shares.values()) or not any(shares.values()):
        raise LotteryError(f"Shares must be 0 or more and not all 0, but they are {dict(shares)}.")
    if trials < 1 or seed < 0:
        raise LotteryError(f"Give 1 or more trials and a seed of 0 or more, not {trials}, {seed}.")
    names = [name for name, share in shares.items() if share]
    weights = np.array([shares[name] for name in names]) / sum(shares.values())
    groups, owners, types = _tabulate(docs)
    n_groups = int(groups.max(initial=-1)) + 1
    if n_groups < len(names):
        raise LotteryError(f"{n_groups} distinct sentences cannot fill {len(names)} parts.")
    ideal = np.outer(weights, np.bincount(types))

    rng = np.random.default_rng(seed)
    parts = np.repeat(np.arange(len(names)), _sizes(weights, n_groups))
    best, lowest = parts, math.inf
    for _ in range(trials):
        rng.shuffle(parts)
        counts = np.bincount(parts[owners] * ideal.shape[1] + types, minlength=ideal.size)
        cost = np.square(counts / ideal.ravel() - 1).sum()
        if cost < lowest:
            best, lowest = parts.copy(), cost
    return {name: best[groups] == part for part, name in enumerate(names)}


def _tabulate(docs: Iterable[Doc]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each doc's group of repeats, numbered as they come, and each entity's group and type."""
    keys, owners, types = bytearray(), array("q"), array("q")
    labels: dict[str, int] = {}
    for number, doc in enumerate(docs):
        keys += text_key(doc_text(doc))
        for ent in doc.ents:
            owners.append(number)
            types.append(labels.setdefault(ent.label_, len(labels)))
    _, first, inverse = np.unique(
        np.frombuffer(keys, "V16"), return_index=True, return_inverse=True
    )
    groups = first.argsort().argsort()[inverse]
    # Size counts as one more type, since repeats can make it stray too.
    sizes = np.full(len(groups), len(labels))
    return groups, np.append(groups[np.asarray(owners)], groups), np.append(types, sizes)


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
