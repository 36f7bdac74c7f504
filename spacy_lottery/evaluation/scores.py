"""Exact-match entity scores, under spaCy's keys and on its scale of 0 to 1."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

Mention = tuple[int, int, str]  # start character, end character, label


@dataclass
class Tally:
    """Counts of entities by type, gathered one document at a time."""

    gold: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)
    correct: Counter[str] = field(default_factory=Counter)

    def add(self, predicted: Iterable[Span], gold: Doc) -> None:
        """Count the spans predicted for the text of `gold`, whatever their tokenisation.

        A gold span that does not fit the tokens is still an entity to be found. A prediction that
        lies wholly on unknown tokens can be judged neither right nor wrong, and is left out.
        """
        truth = {(e.start_char, e.end_char, e.label_) for e in gold.ents}
        truth.update(
            (start, end, label) for start, end, label in gold.user_data.get("unaligned", ())
        )
        self.gold.update(label for _, _, label in truth)
        for span in predicted:
            if (span.start_char, span.end_char, span.label_) in truth:
                self.correct[span.label_] += 1
            elif _is_unknown(span, gold, truth):
                continue
            self.predicted[span.label_] += 1

    def scores(self) -> dict[str, Any]:
        """Micro scores, scores by type, and their mean weighted by gold support."""
        per_type = {
            label: _prf(self.correct[label], self.predicted[label], self.gold[label])
            | {"support": self.gold[label]}
            for label in sorted(self.gold | self.predicted)
        }
        total = self.gold.total()
        micro = _prf(self.correct.total(), self.predicted.total(), total)
        weighted = {
            key: sum(row[key] * row["support"] for row in per_type.values()) / max(total, 1)
            for key in micro
        }
        return {
            **{f"ents_{key}": value for key, value in micro.items()},
            **{f"ents_weighted_{key}": value for key, value in weighted.items()},
            "ents_per_type": per_type,
        }


def score_docs(pairs: Iterable[tuple[Doc, Doc]]) -> dict[str, Any]:
    """Score (predicted, gold) pairs of documents over the same texts."""
    tally = Tally()
    for predicted, gold in pairs:
        tally.add(predicted.ents, gold)
    return tally.scores()


def score_pipeline(nlp: Language, gold: Iterable[Doc]) -> dict[str, Any]:
    """Score a pipeline as it is used: on the raw text of each gold document."""
    return score_docs(nlp.pipe(((doc.text, doc) for doc in gold), as_tuples=True))


def format_scores(scores: dict[str, Any]) -> str:
    """A table in per cent: one row a type, then the micro and weighted means."""
    rows = dict(scores["ents_per_type"]).items()
    support = sum(row["support"] for _, row in rows)
    means = [
        (name, {key: scores[prefix + key] for key in "prf"} | {"support": support})
        for name, prefix in (("micro", "ents_"), ("weighted", "ents_weighted_"))
    ]
    width = max(len(name) for name, _ in (*rows, *means))
    lines = [f"{'':{width}}  {'P':>5}  {'R':>5}  {'F1':>5}  support"]
    for name, row in (*rows, *means):
        figures = "  ".join(f"{100 * row[key]:5.1f}" for key in "prf")
        lines.append(f"{name:{width}}  {figures}  {row['support']:7d}")
    return "\n".join(lines)


def _is_unknown(span: Span, gold: Doc, truth: set[Mention]) -> bool:
    tokens = gold.char_span(span.start_char, span.end_char, alignment_mode="expand")
    if tokens is None or any(token.ent_iob for token in tokens):
        return False
    return not any(start < span.end_char and span.start_char < end for start, end, _ in truth)


def _prf(correct: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "p": correct / max(predicted, 1),
        "r": correct / max(gold, 1),
        "f": 2 * correct / max(predicted + gold, 1),
    }
