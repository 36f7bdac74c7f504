"""Exact-match entity scores, under spaCy's keys and on its scale of 0 to 1."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_lottery.progress import track_docs


class Mention(NamedTuple):
    """An entity by its character offsets."""

    start: int
    end: int
    label: str
    confidence: float | None = None

    def overlaps(self, other: Mention) -> bool:
        return self.start < other.end and other.start < self.end


class Judged(NamedTuple):
    """A text's gold entities, and those of its predictions that can be called right or wrong."""

    text: str
    gold: list[Mention]
    predicted: list[Mention]

    @property
    def correct(self) -> list[Mention]:
        truth = {mention[:3] for mention in self.gold}
        return [mention for mention in self.predicted if mention[:3] in truth]


def mentions(spans: Iterable[Span]) -> list[Mention]:
    return [Mention(span.start_char, span.end_char, span.label_) for span in spans]


def judge(predicted: Iterable[Mention], gold: Doc) -> Judged:
    """Set predictions for the text of `gold` beside its entities, whatever their tokenisation.

    A gold span that does not fit the tokens is still an entity to be found. A prediction that
    lies wholly on unknown tokens can be judged neither right nor wrong, and is left out.
    """
    truth = {*mentions(gold.ents), *(Mention(*x) for x in gold.user_data.get("unaligned", ()))}
    text = gold.text
    in_truth = numpy.zeros(len(text), dtype=bool)
    for start, end, *_ in truth:
        in_truth[start:end] = True
    kept = [x for x in predicted if in_truth[x.start : x.end].any() or not _is_unknown(x, gold)]
    return Judged(text, sorted(truth), kept)


@dataclass
class Tally:
    """Counts of entities by type, gathered one document at a time."""

    gold: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)
    correct: Counter[str] = field(default_factory=Counter)

    def add(self, predicted: Iterable[Span], gold: Doc) -> None:
        self.count(judge(mentions(predicted), gold))

    def count(self, judged: Judged) -> None:
        self.gold.update(mention.label for mention in judged.gold)
        self.predicted.update(mention.label for mention in judged.predicted)
        self.correct.update(mention.label for mention in judged.correct)

    def scores(self) -> dict[str, Any]:
        """Micro scores, scores by type, and their mean weighted by gold support."""
        per_type = {
            label: prf(self.correct[label], self.predicted[label], self.gold[label])
            | {"support": self.gold[label]}
            for label in sorted(self.gold | self.predicted)
        }
        total = self.gold.total()
        micro = prf(self.correct.total(), self.predicted.total(), total)
        weighted = {
            key: sum(row[key] * row["support"] for row in per_type.values()) / max(total, 1)
            for key in micro
        }
        return {
            **{f"ents_{key}": value for key, value in micro.items()},
            **{f"ents_weighted_{key}": value for key, value in weighted.items()},
            "ents_per_type": per_type,
        }


def score_judged(texts: Iterable[Judged]) -> dict[str, Any]:
    tally = Tally()
    for judged in texts:
        tally.count(judged)
    return tally.scores()


def score_docs(pairs: Iterable[tuple[Doc, Doc]]) -> dict[str, Any]:
    """Score (predicted, gold) pairs of documents over the same texts."""
    return score_judged(judge(mentions(predicted.ents), gold) for predicted, gold in pairs)


def score_pipeline(nlp: Language, gold: Iterable[Doc]) -> dict[str, Any]:
    """Score a pipeline as it is used: on the raw text of each gold document."""
    gold = list(gold)
    texts = [doc.text for doc in gold]
    return score_docs(zip(track_docs(nlp.pipe(texts), "Scoring", texts), gold, strict=True))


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


def _is_unknown(span: Mention, gold: Doc) -> bool:
    tokens = gold.char_span(span.start, span.end, alignment_mode="expand")
    return tokens is not None and not any(token.ent_iob for token in tokens)


def prf(correct: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "p": correct / max(predicted, 1),
        "r": correct / max(gold, 1),
        "f": 2 * correct / max(predicted + gold, 1),
    }
