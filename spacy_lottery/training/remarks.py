"""What a user should hear about a plan that is valid, but perhaps not what they meant."""

from collections.abc import Iterator

from spacy_lottery.training.plan import Plan
from spacy_lottery.training.steps import Train


def remarks(plan: Plan) -> Iterator[str]:
    settings, labels = plan.settings, plan.corpora
    for role in sorted(labels.keys() - plan.used - {"test"}):
        yield f"The {settings.recipe} recipe does not use the {role} data."
    if {"clean", "weak"} <= plan.used and (odd := {*labels["weak"]} - {*labels["clean"]}):
        stages = [step for step in plan.steps if isinstance(step, Train)]
        ends_clean = stages and stages[-1].settings["paths.train"] == plan.corpus("clean")
        fate = "fine-tuning will unlearn" if ends_clean else "only the weak labels teach"
        yield (
            f"Warning: the clean data has no {', '.join(sorted(odd))}, so {fate} "
            "that. If it is a clean label by another name, use --weak FILE::OLD=NEW."
        )
    for role in ("dev", "test"):
        if odd := {*labels.get(role, ())} - {*plan.labels}:
            yield (
                f"Warning: the {role} data has {', '.join(sorted(odd))}, which the model will "
                f"never predict. Its labels are {', '.join(plan.labels)}."
            )
    if settings.lang != "en" and not (settings.encoder or settings.backbone):
        yield (
            f"Warning: the language is {settings.lang}, but the default encoder is English. "
            "Try --encoder FacebookAI/xlm-roberta-base."
        )
    folders = {step.folder for step in plan.steps}
    stored = sorted(plan.folder.glob("stages/*/"))
    if left := [path.name for path in stored if path not in folders]:
        yield f"Left in {plan.folder / 'stages'} by an earlier plan, and unused: {', '.join(left)}."
