"""All the figures of a report."""

from dataclasses import dataclass, field
from typing import Any

from spacy_lottery.evaluation.scores import Judged, score_judged
from spacy_lottery.report.comparison import compare, verdict
from spacy_lottery.report.errors import analyse_errors

FORMAT = "spacy_lottery.report.v1"
Part = dict[str, Any] | None


@dataclass
class Evidence:
    """What is known of a model. A report leaves out, and names, whatever is missing.

    judged: the model's predictions on the `gold` data.
    systems: the labellings to compare, keyed as in `comparison.NAMES`, perhaps of fewer texts.
    seen: the spellings of the entities in each training corpus.
    notes: what the reader should know about the comparison.
    """

    name: str
    gold: str | None = None
    judged: list[Judged] = field(default_factory=list)
    systems: dict[str, list[Judged]] = field(default_factory=dict)
    seen: dict[str, set[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    run: Part = None
    training: Part = None
    advice: Part = None

    def figures(self) -> dict[str, Any]:
        judged = self.judged
        comparison = compare(self.systems or {"final": judged}) if judged else None
        entities = sum(len(text.gold) for text in judged)
        gold = {"name": self.gold, "sentences": len(judged), "entities": entities}
        return {
            "format": FORMAT,
            "name": self.name,
            "run": self.run,
            "gold": gold if judged else None,
            **(score_judged(judged) if judged else {}),
            "verdict": verdict(comparison),
            "notes": self.notes,
            "comparison": comparison,
            "errors": analyse_errors(judged, self.seen) if judged else None,
            "training": self.training,
            "advice": self.advice,
        }
