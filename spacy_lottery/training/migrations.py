"""Bringing the record of a run that an earlier release stored up to today's format."""

from typing import Any

FORMAT = 2

# A format 1 run had these without naming them. With today's, it would have to be trained again.
_FORMAT_1_RELABEL = {
    "recipe.frozen": 0.0,
    "clean.budget.min_epochs": 4.0,
    "finetune.budget.min_epochs": 4.0,
    "weak.budget.steps_factor": 3.5,
    "self-train.budget.steps_factor": 3.5,
}


def migrate(record: dict[str, Any]) -> dict[str, Any]:
    settings = record["settings"]
    if record["lottery_run"] == 1 and settings["recipe"].removesuffix("+lottery") == "relabel":
        own = settings["overrides"]  # later ones win, so these keep their order at the end
        earlier = {key: value for key, value in _FORMAT_1_RELABEL.items() if key not in own}
        settings = settings | {"overrides": earlier | own}
    return record | {"lottery_run": FORMAT, "settings": settings}
