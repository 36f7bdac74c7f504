"""Choosing the sentences whose labels would settle the most doubt.

Labelling a word settles part of the doubt about every word like it. So a sentence is worth much
if it is uncertain, typical of many doubts, and unlike those already chosen. This is weighted
facility location, for which greedy choice is close to the best.
"""

import heapq
from collections.abc import Sequence

import numpy
from numpy.typing import NDArray

from spacy_lottery.selection.doubts import Doubts

_MAX_DOUBTS = 6000  # bounds the matrix of similarities
_SHARPNESS = 3  # only close words say much about each other


def choose(found: Doubts, lengths: Sequence[int], n: int) -> list[int]:
    """The indices of `n` sentences, in the order of choice."""
    # A rare type's words count for more, though less than in proportion.
    weights = found.doubts / numpy.sqrt(numpy.bincount(found.types)[found.types])
    top = numpy.sort(numpy.argsort(-weights, kind="stable")[:_MAX_DOUBTS])
    owners, starts = numpy.unique(found.sentences[top], return_index=True)
    chosen: list[int] = []
    if len(top):
        # Long sentences pay by the word. Short ones get no discount, or fragments would win.
        costs = numpy.maximum(lengths, numpy.median(lengths))[owners]
        reach = numpy.maximum.reduceat(_similarities(found.vectors[top]), starts)
        kinds = numpy.split(found.types[top], starts[1:])
        chosen = owners[_greedy(reach, weights[top], costs, kinds, n)].tolist()
    return list(dict.fromkeys([*chosen, *range(len(lengths))]))[:n]


def _similarities(vectors: NDArray[numpy.float32]) -> NDArray[numpy.float32]:
    centred = vectors - vectors.mean(0)  # an encoder's vectors all lean one way
    units = centred / numpy.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    return (units @ units.T).clip(0) ** _SHARPNESS


def _greedy(
    reach: NDArray[numpy.float32],
    weights: NDArray[numpy.float64],
    costs: NDArray[numpy.float64],
    kinds: list[NDArray[numpy.int64]],
    n: int,
) -> list[int]:
    """reach: (sentences, words), the share of each word's doubt that a sentence would settle."""
    settled = numpy.zeros(len(weights), dtype=numpy.float32)
    chosen: list[int] = []

    def gain(sentence: int) -> float:
        return float((reach[sentence] - settled).clip(0) @ weights / costs[sentence])

    def take(sentence: int) -> None:
        chosen.append(sentence)
        numpy.maximum(settled, reach[sentence], out=settled)

    # First one sentence for each type, from the rarest, with up to half of the choices.
    types, counts = numpy.unique(numpy.concatenate(kinds), return_counts=True)
    for kind in types[counts.argsort(kind="stable")][: n // 2]:
        if not any(kind in kinds[sentence] for sentence in chosen):
            take(max((i for i, own in enumerate(kinds) if kind in own), key=gain))
    # Gains only fall, so a sentence that still beats the others' old gains is the best.
    queue = sorted((-gain(i), i) for i in range(len(reach)) if i not in chosen)
    while queue and len(chosen) < n:
        sentence = heapq.heappop(queue)[1]
        entry = -gain(sentence), sentence
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            take(sentence)
    return chosen
