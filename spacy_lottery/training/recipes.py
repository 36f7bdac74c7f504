"""Finding a recipe by name, and turning it into a checked list of steps."""

from inspect import signature
from pathlib import Path
from typing import Any

import catalogue
from spacy.util import registry

from spacy_lottery.environment import import_code
from spacy_lottery.errors import LotteryError
from spacy_lottery.training.budget import check_budget
from spacy_lottery.training.plan import Plan, Recipe
from spacy_lottery.training.settings import RECIPES, Settings
from spacy_lottery.training.steps import Train


def make_plan(folder: Path, settings: Settings, corpora: dict[str, list[str]]) -> tuple[Plan, str]:
    """The recipe's plan and the path of its result. Refuses whatever the recipe cannot use."""
    if settings.code:
        import_code(settings.code)
    assert settings.recipe is not None
    name = settings.recipe.removesuffix("+lottery")
    recipe, arguments = _find(name), settings.section("recipe")
    plan = Plan(folder, settings, corpora)
    if name != settings.recipe:
        plan.default_mask = "soft"
    _check_arguments(name, recipe, arguments)
    plan.used.update(f"recipe.{key}" for key in arguments)
    result = recipe(plan, **arguments)

    given = {
        f"--{key}": key
        for key in ("mask", "ratio", "ranking")
        if getattr(settings, key) not in (None, "none")
    }
    if plan.out_of_domain:
        given["--out-of-domain"] = plan.out_of_domain[0]
    if name != settings.recipe:
        given["+lottery"] = "mask"
    for option, key in given.items():
        if key not in plan.used:
            raise LotteryError(f"The {name} recipe, as it is set up, has no use for {option}")
    stages = {step.name: step for step in plan.steps if isinstance(step, Train)}
    if stray := settings.overrides.keys() - plan.used:
        names = ", ".join(stages)
        raise LotteryError(f"--set {min(stray)} names no stage. Use: {names}, model or recipe")
    for stage in stages.values():
        _check_stage(stage)
    return plan, result


def _find(name: str) -> Recipe:
    for candidate in (f"spacy_lottery.{name.replace('-', '_')}_recipe.v1", name):
        if registry.has("misc", candidate):
            return registry.get("misc", candidate)
    raise LotteryError(
        f"Unknown recipe {name!r}. Choose from: {', '.join(RECIPES)}. "
        "Add +lottery to one for masked weak stages."
    )


def _check_arguments(name: str, recipe: Recipe, arguments: dict[str, Any]) -> None:
    defaults = {key: p.default for key, p in list(signature(recipe).parameters.items())[1:]}
    for key, value in arguments.items():
        if key not in defaults:
            known = ", ".join(defaults) or "none"
            raise LotteryError(f"The {name} recipe has no setting {key}. It has: {known}")
        kind = type(defaults[key])
        if (
            kind in (bool, int, float)
            and type(value) is not kind
            and (kind, type(value)) != (float, int)
        ):
            raise LotteryError(f"recipe.{key} must be of type {kind.__name__}, got {value!r}")


def _check_stage(step: Train) -> None:
    """Build a stage's loss and refiner now, so that a bad one does not wait for its turn."""
    try:
        config = step.config.interpolate()
        check_budget(config.get("budget", {}))
        loss, corpus = config["training"].get("before_update"), config["corpora"]["train"]
        registry.resolve({"loss": loss, "refiner": corpus.get("refiner")})
    except catalogue.RegistryError as error:
        raise LotteryError(str(error)) from None
