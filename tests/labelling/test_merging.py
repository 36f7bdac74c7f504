import random

import pytest
from spacy.tokens import Doc, Span

from spacy_lottery.labelling import merge


def tags(nlp, groups, weights=None, length=4):
    doc = Doc(nlp.vocab, ["w"] * length)
    for name, spans in groups.items():
        doc.spans[name] = [Span(doc, *span) for span in spans]
    return " ".join(t.ent_iob_ + t.ent_type_ or "?" for t in merge(doc, weights))


@pytest.mark.parametrize(
    ("spans", "weights", "expected"),
    [
        ([(0, 2, "x"), (0, 2, "y")], [], "? ? O O"),
        ([(0, 2, "x"), (0, 2, "y"), (0, 2, "y")], [], "By Iy O O"),
        ([(0, 2, "x"), (0, 2, "y"), (0, 2, "y")], [0.9, 0.3, 0.3], "Bx Ix O O"),
        ([(0, 2, "x"), (0, 2, "y"), (0, 2, "y")], [0.3, 0.1, 0.2], "? ? O O"),
        ([(0, 3, "x"), (0, 2, "y"), (0, 2, "y")], [], "Bx Ix Ix O"),
        ([(0, 3, "x"), (0, 2, "y")], [0.6, 0.9], "Bx Ix Ix O"),
        ([(0, 3, "x"), (0, 2, "y")], [0.2, 0.9], "By Iy O O"),
        ([(0, 2, "x"), (1, 3, "y")], [], "? ? ? O"),
        ([(0, 2, "x"), (1, 4, "y")], [], "O By Iy Iy"),
        ([(0, 2, "x"), (0, 2, "x"), (1, 4, "y")], [], "Bx Ix O O"),
        ([(0, 3, "x"), (0, 3, "y"), (1, 2, "z")], [], "? ? ? O"),
        ([(0, 1, "x"), (1, 2, "x")], [], "Bx Bx O O"),
    ],
)
def test_vote(nlp, spans, weights, expected):
    groups = {str(n): [span] for n, span in enumerate(spans)}
    assert tags(nlp, groups, {str(n): weight for n, weight in enumerate(weights)}) == expected


def test_order_and_names_of_sources_do_not_matter(nlp):
    rng = random.Random(0)
    for _ in range(200):
        sources = [
            (
                [(s, s + rng.randint(1, 3), rng.choice("xy")) for s in rng.sample(range(8), 2)],
                rng.choice([0.1, 0.2, 0.3, 0.5, 0.7]),
            )
            for _ in range(4)
        ]
        results = set()
        for _ in range(3):
            rng.shuffle(sources)
            groups = {str(n): rng.sample(spans, 2) for n, (spans, _) in enumerate(sources)}
            weights = {str(n): weight for n, (_, weight) in enumerate(sources)}
            results.add(tags(nlp, groups, weights, length=10))
        assert len(results) == 1
