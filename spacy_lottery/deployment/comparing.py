"""The speed and F1 of a pipeline, and how they changed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from time import perf_counter
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from spacy_lottery.evaluation.scores import score_pipeline

_TIMED_WORDS = 2000


@dataclass
class Figures:
    words_per_second: float
    scores: dict[str, Any]  # empty without gold data


@dataclass
class Change:
    before: Figures
    after: Figures

    @property
    def speedup(self) -> float:
        return self.after.words_per_second / self.before.words_per_second

    def __str__(self) -> str:
        old, new = self.before, self.after
        lines = [
            f"Speed: {old.words_per_second:,.0f} -> {new.words_per_second:,.0f} words a second "
            f"({self.speedup:.1f}x)"
        ]
        if new.scores:
            first, second = (100 * side.scores["ents_f"] for side in (old, new))
            lines.append(f"F1: {first:.1f} -> {second:.1f} ({second - first:+.1f})")
        else:
            lines.append("F1: not measured. Give labelled data with --gold to compare it.")
        return "\n".join(lines)


def measure(nlp: Language, sentences: Iterable[str], gold: Sequence[Doc]) -> Figures:
    """Time the first `sentences`, over again if they are few, and score on `gold` if any."""
    texts, words, source = [], 0, cycle(sentences)
    while words < _TIMED_WORDS:
        texts.append(next(source))
        words += len(nlp.make_doc(texts[-1]))
    seconds = []
    for _ in range(2):  # the first pass also sets up the kernels
        start = perf_counter()
        for _ in nlp.pipe(texts):
            pass
        seconds.append(perf_counter() - start)
    return Figures(words / min(seconds), score_pipeline(nlp, gold) if gold else {})
