"""Everything that a user chooses about a run. `--help` reads this, so it imports no spaCy."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from spacy_lottery.errors import LotteryError

RECIPES = (
    "relabel",
    "quick",
    "lottery",
    "supervised",
    "smooth-bound",
    "bond",
    "roster",
    "needle",
    "controster",
)


@dataclass
class Settings:
    """None leaves a choice to the recipe, or to the config that holds its default.

    backbone: a trained pipeline to start from, in place of a pretrained encoder.
    overrides: {"STAGE.section.key": value} for the configs of the stages that match STAGE, a name
        or a glob. "model" stands for the model definition, and "recipe" for the recipe's arguments.
    code: a Python file that registers the user's own recipes, losses or refiners.
    """

    recipe: str | None = None
    encoder: str | None = None
    backbone: str | None = None
    head: str | None = None
    mask: str | None = None
    ratio: float | None = None
    ranking: str | None = None
    seed: int = 0
    lang: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    code: str | None = None

    def section(self, name: str) -> dict[str, Any]:
        """The overrides that start with `name`, without it."""
        prefix = name + "."
        return {
            k.removeprefix(prefix): v for k, v in self.overrides.items() if k.startswith(prefix)
        }


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Read KEY=VALUE strings. A value is JSON, or else a plain string."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or "." not in key:
            raise LotteryError(f"Write a setting like weak.budget.epochs=2, not {assignment!r}")
        try:
            overrides[key] = json.loads(value)
        except ValueError:
            overrides[key] = value
    return overrides
