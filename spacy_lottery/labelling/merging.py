"""The vote that turns the sources' span groups into one labelling."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import groupby, pairwise
from math import fsum

from spacy.tokens import Doc, Span

Candidate = tuple[int, int, str]  # start token, end token, label

EVEN = 0.5  # the weight of a source whose precision is not known


def merge(doc: Doc, weights: Mapping[str, float] | None = None) -> Doc:
    """Set `doc.ents` by a vote among its span groups. The tokens of a tie become unknown."""
    votes = _count_votes(doc, weights or {})
    if all(first[1] <= second[0] for first, second in pairwise(sorted(votes))):  # the usual case
        doc.set_ents([Span(doc, *candidate) for candidate in votes], default="outside")
        return doc
    rank = _rank(votes)
    entities, unknown = [], set[int]()
    taken = set[int]()
    for _, equals in groupby(sorted(rank, key=rank.__getitem__, reverse=True), rank.__getitem__):
        free = [(range(s, e), label) for s, e, label in equals if taken.isdisjoint(range(s, e))]
        claims = Counter(index for tokens, _ in free for index in tokens)
        for tokens, label in free:
            if all(claims[index] == 1 for index in tokens):
                entities.append(Span(doc, tokens.start, tokens.stop, label))
            else:
                unknown.update(tokens)
        taken.update(claims)
    doc.set_ents(entities, missing=[doc[i : i + 1] for i in unknown], default="outside")
    return doc


def _count_votes(doc: Doc, weights: Mapping[str, float]) -> dict[Candidate, float]:
    ballots = defaultdict(list)
    for name, group in doc.spans.items():
        for candidate in {(span.start, span.end, span.label_) for span in group}:
            ballots[candidate].append(weights.get(name, EVEN))
    # Rounding keeps 0.1 + 0.2 level with 0.3, and fsum is the same in any order.
    return {candidate: round(fsum(cast), 9) for candidate, cast in ballots.items()}


def _rank(votes: dict[Candidate, float]) -> dict[Candidate, tuple[float, int, float]]:
    """Order by support, then length, then the span's own votes.

    A list that holds "New York" has no view on "New York Times", so a span has the support of the
    best span inside it. That is withheld from a span that is more likely wrong than right.
    """
    starting_at = defaultdict(list)
    for (start, end, _), vote in votes.items():
        starting_at[start].append((end, vote))
    rank = {}
    for (start, end, label), vote in votes.items():
        inside = (v for i in range(start, end) for stop, v in starting_at[i] if stop <= end)
        rank[start, end, label] = (max(inside) if vote >= EVEN else vote, end - start, vote)
    return rank
