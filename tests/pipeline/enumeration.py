"""Linear chains by brute force. Tags are O, B-0, I-0, B-1 and so on, or O, I-0, I-1 for IO."""

import math
from itertools import pairwise, product


def path_weights(head, scores):
    """exp(score) of every tag sequence of one document, valid or not."""
    rows, weights = scores.tolist(), {}
    crf = hasattr(head, "moves")
    moves, start, end = (x.tolist() for x in (head.moves, head.start, head.end)) if crf else [0] * 3
    for path in product(range(scores.shape[1]), repeat=len(rows)):
        total = sum(row[tag] for row, tag in zip(rows, path, strict=True))
        if crf and path:
            total += start[path[0]] + end[path[-1]] + sum(moves[a][b] for a, b in pairwise(path))
        weights[path] = math.exp(total)
    return weights


def allowed_probability(head, scores, allowed):
    weights, rows = path_weights(head, scores), allowed.tolist()
    kept = (w for path, w in weights.items() if all(rows[i][tag] for i, tag in enumerate(path)))
    return sum(kept) / sum(weights.values())


def is_valid(path):
    return all(tag % 2 or not tag or last in (tag - 1, tag) for last, tag in pairwise((0, *path)))


def entities(path, bio=True):
    found = []
    for i, (last, tag) in enumerate(pairwise((0, *path))):
        if tag and (tag % 2 if bio else tag != last):
            found.append((i, i + 1, (tag - 1) // 2 if bio else tag - 1))
        elif tag:
            found[-1] = (found[-1][0], i + 1, found[-1][2])
    return found
