"""Every run that a table in the docs rests on."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Experiment:
    """A size of 0 is the paper's share of clean sentences, or all the weak ones."""

    dataset: str
    clean_size: int = 0
    weak_size: int = 0
    corruption: float = 0.0
    recipe: str = ""  # the default one; "stock-clean" and "stock-mixed" are spaCy's own NER
    out_of_domain: str = ""
    mask: str = ""
    ranking: str = ""
    encoder: str = ""
    seed: int = 0

    @property
    def name(self) -> str:
        changed = [
            f"{field.name}={str(getattr(self, field.name)).rpartition('/')[2]}"
            for field in fields(self)[1:-1]
            if getattr(self, field.name) != field.default
        ]
        return ",".join([self.dataset, *changed, f"seed={self.seed}"])

    def but(self, **changes: Any) -> Experiment:
        return replace(self, **changes)

    def supervised(self) -> Experiment:
        return Experiment(self.dataset, self.clean_size, recipe="supervised", seed=self.seed)

    def seeds(self) -> list[Experiment]:
        return [self.but(seed=seed) for seed in SEEDS]

    def settings(self) -> dict[str, Any]:
        return asdict(self)


WIKIGOLD, ONTONOTES = Experiment("wikigold"), Experiment("ontonotes")
CONLL, COVID, BC5CDR = (Experiment(x, weak_size=3000) for x in ("conll03", "covidnews", "bc5cdr"))
COVID_SIZES = (0, 500, 1000, 2100)

# Row title: its runs with the default recipe, and the best published F1.
HEADLINE: dict[str, tuple[list[Experiment], float | None]] = {
    "Wikigold, 114 clean": (WIKIGOLD.seeds(), 73.5),
    "CoNLL03, 281 clean": (CONLL.seeds(), 86.5),
    "COVIDNews, 100 clean": (COVID.seeds(), 66.7),
    "COVIDNews, 500 clean": ([COVID.but(clean_size=500)], 72.2),
    "COVIDNews, 1,000 clean": ([COVID.but(clean_size=1000)], 73.5),
    "COVIDNews, 2,100 clean": ([COVID.but(clean_size=2100)], 76.8),
    "BC5CDR, 100 clean": (BC5CDR.seeds(), None),
    "OntoNotes, 1,198 clean": (ONTONOTES.seeds(), 82.2),
}
# Table 2 of Ma et al. is of the paper's own recipe.
MASKS = ("soft", "hard", "random", "none")
MASK_DATA = {
    "Wikigold": WIKIGOLD.but(recipe="lottery"),
    "COVIDNews, 3,000 weak": COVID.but(recipe="lottery"),
}
CORRUPTIONS = (0.0, 0.2, 0.4, 0.6)
CORRUPTED = {
    "default": CONLL.but(weak_size=2000),
    "`lottery`": CONLL.but(weak_size=2000, recipe="lottery", mask="soft"),
    "`lottery`, no mask": CONLL.but(weak_size=2000, recipe="lottery", mask="none"),
}
# Backbone: its run, and the F1 for each of COVID_SIZES in Table 8 of Ficek et al.
BACKBONES = {
    "None": (COVID.supervised(), (56.7, 67.3, 70.9, 74.6)),
    "In-domain": (COVID.but(recipe="controster", weak_size=2000), (65.2, 69.7, 72.3, 75.4)),
    "Wikigold, then in-domain": (
        COVID.but(recipe="controster", weak_size=2000, out_of_domain="wikigold"),
        (66.7, 71.6, 72.8, 76.7),
    ),
    "OntoNotes, then in-domain": (
        COVID.but(recipe="controster", weak_size=2000, out_of_domain="ontonotes"),
        (64.6, 72.2, 73.5, 76.8),
    ),
}
WEAK_AMOUNTS = {2000: 64.1, 6000: 65.0, 10000: 65.7}  # Table 10 of Ficek et al.
STOCK = {
    "Stock spaCy, clean": WIKIGOLD.but(recipe="stock-clean"),
    "Stock spaCy, clean and weak mixed": WIKIGOLD.but(recipe="stock-mixed"),
    "spacy-lottery, clean": WIKIGOLD.supervised(),
    "spacy-lottery, clean and weak": WIKIGOLD,
}
QUICK = {
    "Wikigold": WIKIGOLD.but(recipe="quick"),
    "COVIDNews, 5,000 weak": COVID.but(recipe="quick", weak_size=5000),
}
ENCODERS = {
    "FacebookAI/roberta-base": WIKIGOLD,
    **{
        name: WIKIGOLD.but(encoder=name)
        for name in ("answerdotai/ModernBERT-base", "distilbert/distilroberta-base")
    },
}


def weak_then_clean(run: Experiment) -> Experiment:
    return run.but(recipe="lottery", mask="none")


def by_table() -> dict[str, list[Experiment]]:
    """The runs of each table, the most telling tables first."""
    defaults = [run for runs, _ in HEADLINE.values() for run in runs]
    return {
        "default": defaults,
        "baselines": [x for run in defaults for x in (run.supervised(), weak_then_clean(run))],
        "masks": [
            run.but(mask=mask)
            for data in MASK_DATA.values()
            for run in data.seeds()
            for mask in MASKS
        ],
        "corruption": [
            CONLL.supervised(),
            *(run.but(corruption=share) for share in CORRUPTIONS for run in CORRUPTED.values()),
        ],
        "encoders": list(ENCODERS.values()),
        "quick": [run for data in QUICK.values() for run in data.seeds()],
        "stock": list(STOCK.values()),
        "backbones": [run.but(clean_size=n) for run, _ in BACKBONES.values() for n in COVID_SIZES],
        "weak-amounts": [COVID.but(recipe="controster", weak_size=n) for n in WEAK_AMOUNTS],
    }
