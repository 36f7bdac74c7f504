"""What a run keeps of its weak sources, in the `user_data` of its corpora."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from spacy.tokens import Doc

from spacy_lottery.evaluation.comparison import Comparison

# Of a gold document: its weak labels as (start, end, label).
WEAK_LABELS = "weak_labels"
# Of a weak document: for each entity, the names of the sources that gave it.
ORIGINS = "origins"


def origins(doc: Doc) -> list[list[str]]:
    """Where a run has renamed a label, the edges alone decide."""
    voters = defaultdict[tuple[object, ...], list[str]](list)
    for name, group in doc.spans.items():
        for span in group:
            voters[span.start, span.end, span.label].append(name)
            voters[span.start, span.end].append(name)
    return [voters[e.start, e.end, e.label] or voters[e.start, e.end] for e in doc.ents]


def copy_weak_labels(weak: Iterable[Doc], gold: Sequence[Doc]) -> bool:
    """Give the gold documents their labels in `weak`, if that has nine in ten of them.

    The rest have no weak label, as where a filter dropped them. A few shared texts say nothing.
    """
    comparison = Comparison(gold, weak)
    if 10 * len(comparison.unpaired()) > len(gold):
        return False
    for doc in gold:
        doc.user_data[WEAK_LABELS] = []
    for spans, doc in comparison.spans():
        doc.user_data[WEAK_LABELS] = [(s.start_char, s.end_char, s.label_) for s in spans]
    return True
