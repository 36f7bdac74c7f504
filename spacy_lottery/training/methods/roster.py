"""RoSTER (Meng et al., EMNLP 2021), and ControSTER (Ficek et al., AACL 2022), which chains it."""

from collections.abc import Sequence

from spacy_lottery.errors import LotteryError
from spacy_lottery.training.methods.masked_lm import check_masked_lm
from spacy_lottery.training.plan import Plan

_STEPS_FACTOR = 2.5


def roster(plan: Plan, members: int = 3) -> str:
    start = plan.init(plan.head("two-part"))
    return plan.finetune(_roster(plan, start, ["weak"], members, plan.mask(start)))


def controster(plan: Plan, members: int = 2) -> str:
    """RoSTER on the out-of-domain corpora together, then the in-domain one, then the clean set."""
    head = plan.head("two-part")
    foreign = {label for name in plan.out_of_domain for label in plan.corpora[name]}
    start = plan.init(head, labels=sorted({*plan.labels, *foreign}))
    if plan.out_of_domain:
        backbone = _roster(plan, start, plan.out_of_domain, members, None, "out-of-domain-")
        start = plan.init(head, name="in-domain-init", source=backbone)
    mask, steps_factor = plan.mask(start), _STEPS_FACTOR
    if plan.out_of_domain:
        # The backbone has learnt that the new types are improbable, and GCE ignores improbable
        # labels. Plain likelihood has to bring them back first.
        budget = {"budget.steps_factor": _STEPS_FACTOR}
        start = plan.train("weak", start, name="warm-up", mask=mask, settings=budget)
        steps_factor = 1.5
    return plan.train("finetune", _roster(plan, start, ["weak"], members, mask, "", steps_factor))


def _roster(
    plan: Plan,
    start: str,
    corpora: Sequence[str],
    members: int,
    mask: str | None,
    prefix: str = "",
    steps_factor: float = _STEPS_FACTOR,
) -> str:
    if members < 1:
        raise LotteryError(f"An ensemble needs at least one member, got {members}")
    check_masked_lm(plan.encoder)
    ensemble = [
        plan.train(
            "weak",
            start,
            corpora,
            name=f"{prefix}member-{i + 1}",
            mask=mask,
            loss={"@losses": "spacy_lottery.two_part_gce.v1"},
            refiner={"@misc": "spacy_lottery.noise_removal.v1"},
            settings={"system.seed": plan.settings.seed + i, "budget.steps_factor": steps_factor},
        )
        for i in range(members)
    ]
    distilled = plan.train(
        "weak",
        start,
        corpora,
        name=f"{prefix}distil",
        mask=mask,
        loss={"@losses": "spacy_lottery.two_part_distil.v1"},
        refiner={"@misc": "spacy_lottery.ensemble.v1", "members": ensemble},
        settings={"budget.steps_factor": steps_factor},
    )
    return plan.train(
        "weak",
        distilled,
        corpora,
        name=f"{prefix}self-train",
        mask=mask,
        loss={"@losses": "spacy_lottery.two_part_self_training.v1"},
        refiner={"@misc": "spacy_lottery.augmented_teacher.v1", "members": ensemble},
        rate=2e-6,
        settings={"budget.steps_factor": 1.0},
    )
