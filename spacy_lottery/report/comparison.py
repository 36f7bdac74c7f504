"""The report's first part: did the weak data help?"""

from collections.abc import Mapping, Sequence
from typing import Any

from spacy_lottery.evaluation.scores import Judged, score_judged
from spacy_lottery.evaluation.significance import interval, paired_test

NAMES = {
    "weak_labels": "Weak labels alone",
    "clean_only": "Clean data only",
    "weak_stage": "After the weak stage",
    "final": "Final model",
}


def compare(systems: Mapping[str, Sequence[Judged]]) -> dict[str, Any]:
    """Score labellings of the same texts, keyed as in NAMES, and test "final" against the rest."""
    rows = {}
    for key in filter(systems.__contains__, NAMES):
        rows[key] = score_judged(systems[key]) | {"interval": interval(systems[key])}
        if key != "final":
            rows[key]["final_against"] = paired_test(systems["final"], systems[key])
    return {"sentences": len(systems["final"]), "systems": rows}


def verdict(comparison: Mapping[str, Any] | None) -> dict[str, str]:
    """One sentence, and in a word what it says."""
    if comparison is None:
        text = "With no test or dev data, there is no telling how good the model is."
        return {"outcome": "unknown", "text": text}
    final, baseline = comparison["systems"]["final"], comparison["systems"].get("clean_only")
    if baseline is None:
        text = f"F1 is {100 * final['ents_f']:.1f}, and there is no clean-only model to compare."
        return {"outcome": "unknown", "text": text}
    test = baseline["final_against"]
    figures = f"from {100 * baseline['ents_f']:.1f} to {100 * final['ents_f']:.1f}"
    if not test["significant"]:
        text = f"No clear effect: with the weak data F1 went {figures}, which could be chance."
        return {"outcome": "unclear", "text": text}
    outcome, verb = ("helped", "rose") if test["difference"] > 0 else ("hurt", "fell")
    text = f"The weak data {outcome}: F1 {verb} {figures}, which is unlikely to be chance."
    return {"outcome": outcome, "text": text}
