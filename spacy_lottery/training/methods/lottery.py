"""Lottery training (Ma et al. 2024), and its two baselines that use the clean set alone."""

from spacy_lottery.training.plan import Plan


def lottery(plan: Plan) -> str:
    plan.default_mask = "soft"
    start = plan.init(plan.head(others=True))
    backbone = plan.train("weak", start, mask=plan.mask(start))
    return plan.train("finetune", backbone)


def supervised(plan: Plan) -> str:
    start = plan.init(plan.head(others=True), labels=plan.corpora.get("clean"))
    return plan.train("finetune", start, settings={"budget.steps_factor": 28.0})


def smooth_bound(plan: Plan) -> str:
    return plan.train("finetune", plan.init(plan.head("span"), labels=plan.corpora.get("clean")))
