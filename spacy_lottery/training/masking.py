"""The step between the clean stage and the weak one: from importance scores to a mask."""

from collections import Counter
from pathlib import Path
from typing import Any

from spacy_lottery.lottery import importance
from spacy_lottery.lottery.files import load_tensors
from spacy_lottery.lottery.mask import make_mask
from spacy_lottery.lottery.ratio import safe_ratio


def write_mask(
    scores: Path,
    output: Path,
    clean: Counter[str],
    weak: Counter[str],
    *,
    kind: str = "soft",
    ratio: float | None = None,
    ranking: str = "global",
    seed: int = 0,
) -> dict[str, Any]:
    """Write the mask and return its summary. Without a `ratio`, the labelled words decide it."""
    p = safe_ratio(clean, weak) if ratio is None else ratio
    mask = make_mask(load_tensors(scores, importance.FORMAT)[0], p, kind, ranking, seed)
    mask.save(output)
    return {
        "kind": kind,
        "ranking": ranking,
        "p": p,
        "p_from": "the label distributions" if ratio is None else "the settings",
        "labelled_words": {"clean": dict(clean), "weak": dict(weak)},
        "masked": mask.masked_shares(),
    }


def format_mask(summary: dict[str, Any]) -> str:
    lines = [
        f"p = {summary['p']:.3f}, from {summary['p_from']}",
        f"Share masked ({summary['kind']} mask, {summary['ranking']} ranking):",
        *(f"  {part:<11}{share:7.1%}" for part, share in summary["masked"].items()),
    ]
    return "\n".join(lines)
