"""What a recipe is handed: the run's data and settings, and methods that add steps."""

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from spacy_lottery.errors import LotteryError
from spacy_lottery.lottery.mask import check_mask_settings
from spacy_lottery.training.pipelines import head_of, model_config
from spacy_lottery.training.settings import Settings
from spacy_lottery.training.steps import PHASES, InitModel, MakeMask, Step, Train

Block = dict[str, Any]  # a config block, such as {"@losses": "my_loss.v1", "gamma": 2.0}
Recipe = Callable[..., str]  # takes a Plan, and returns the path of the finished pipeline

# The span head is several untrained layers deep, and needs a higher rate and more steps.
_SPAN_HEAD_SCALE, _SPAN_STEPS = 40.0, {"clean": 28.0, "finetune": 28.0, "weak": 3.5}

_NO_COSTS = {f"components.lottery_ner.model.head.{x}_cost": 0.0 for x in ("entity", "split")}


class Plan:
    """Methods add a step each, and return the path at which its result will be.

    corpora: the labels of each corpus that the run has: "clean", "weak", "dev", "test",
        "out-of-domain-1" and so on.
    """

    def __init__(self, folder: Path, settings: Settings, corpora: Mapping[str, list[str]]) -> None:
        self.folder, self.settings, self.corpora = folder, settings, corpora
        self.labels = sorted({*corpora.get("clean", ()), *corpora.get("weak", ())})
        self.out_of_domain = [name for name in corpora if name.startswith("out-of-domain")]
        self.steps: list[Step] = []
        self.used: set[str] = set()  # corpora and settings, so that the rest can be refused
        self.default_mask = "none"
        self.importance: str | None = None
        self._head: str | None = None  # of the latest pipeline

    def corpus(self, name: str) -> str:
        if name not in self.corpora:
            raise LotteryError(
                f"The {self.settings.recipe} recipe needs {name} data: give --{name}"
            )
        self.used.add(name)
        return str(self.folder / "corpus" / f"{name}.spacy")

    def head(self, *allowed: str, others: bool = False) -> str:
        """The user's head if the recipe's losses allow it, else the first that they do."""
        chosen = self.settings.head
        if chosen == "vector":
            raise LotteryError("The vector head serves masked-LM training, and finds no entity")
        if not chosen and (self.settings.backbone or others):
            found = head_of(self.settings.backbone)
            return found if others or found in allowed else allowed[0]
        if chosen and chosen not in allowed and not others:
            raise LotteryError(
                f"The {self.settings.recipe} recipe cannot use the {chosen} head. "
                f"It works with: {', '.join(allowed)}"
            )
        return chosen or allowed[0]

    def init(
        self,
        head: str,
        *,
        name: str = "init",
        source: str | None = None,
        labels: Sequence[str] | None = None,
    ) -> str:
        """A pipeline to start from: new, or carried over from `source` to `head` and `labels`."""
        settings = self.settings
        overrides = settings.section("model")
        self.used.update(f"model.{key}" for key in overrides)
        if head == "softmax" and "clean" not in self.corpora:  # weak labels miss too much as it is
            overrides = _NO_COSTS | overrides
        options = {"head": head, "lang": settings.lang, "overrides": overrides}
        if source is None:
            source, options["encoder"] = settings.backbone, settings.encoder
            model_config(source=source, **options)  # type: ignore[arg-type]
        place, self._head = self._place(name, "init-model"), head
        self.steps.append(
            InitModel(*place, list(labels or self.labels), source, settings.seed, options)
        )
        return str(place[2] / "model")

    def train(
        self,
        config: str,
        start: str,
        corpora: Sequence[str] = (),
        *,
        name: str | None = None,
        phase: str | None = None,
        mask: str | None = None,
        replay: str | None = None,
        loss: Block | None = None,
        refiner: Block | None = None,
        rate: float | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> str:
        """One `spacy train` run of `config`: "clean", "weak", "finetune" or a .cfg file.

        It starts from the pipeline at `start`. Each batch also gets a few sentences of the corpus
        `replay`. `settings` has any other changes to the config.
        """
        place = self._place(name or Path(config).stem, phase or config)
        optimizer = "training.optimizer" + (".inner" if config in ("clean", "weak") else "")
        paths = [self.corpus(c) for c in corpora or ["weak" if config == "weak" else "clean"]]
        if config == "clean" and self.masked:
            self.importance = str(place[2] / "importance.safetensors")
        values = {
            "paths.model": start,
            "paths.train": paths[0] if len(paths) == 1 else paths,
            "paths.dev": self.corpus("dev") if "dev" in self.corpora else None,
            "paths.importance": self.importance if config == "clean" else None,
            "paths.mask": mask,
            "corpora.train.replay": replay and self.corpus(replay),
            "nlp.lang": self.settings.lang,
            "system.seed": self.settings.seed,
            "training.before_update.loss": loss,
            "corpora.train.refiner": refiner,
            f"{optimizer}.learn_rate.peak": rate,
        }
        if self._head == "span" and config in _SPAN_STEPS:
            values[f"{optimizer}.head_scale"] = _SPAN_HEAD_SCALE
            values["budget.steps_factor"] = _SPAN_STEPS[config]
        overrides = {}
        for key, value in self.settings.overrides.items():
            stage, _, setting = key.partition(".")
            if fnmatchcase(place[0], stage):
                overrides[f"{optimizer}.learn_rate.peak" if setting == "rate" else setting] = value
                self.used.add(key)
        values = {key: value for key, value in values.items() if value is not None}
        self.steps.append(Train(*place, config, values | dict(settings or {}), overrides))
        return str(place[2] / "model")

    @property
    def encoder(self) -> str:
        """The name of the pretrained checkpoint that the run's pipelines descend from."""
        config = model_config(encoder=self.settings.encoder, source=self.settings.backbone)
        return config["components"]["transformer"]["model"]["name"]

    @property
    def masked(self) -> bool:
        return (self.settings.mask or self.default_mask) != "none"

    def mask(self, start: str) -> str | None:
        """The mask for weak stages that begin at `start`, if the run has one.

        Adds the clean stage that finds the safe parameters, unless the recipe has added it.
        """
        settings = self.settings
        self.used.add("mask")
        if not self.masked:
            return None
        kind, ranking = settings.mask or self.default_mask, settings.ranking or "global"
        check_mask_settings(kind, ranking, settings.ratio)
        self.used.update(("ratio", "ranking"))
        if self.importance is None:
            self.train("clean", start)
        assert self.importance is not None
        options = {"kind": kind, "ranking": ranking, "ratio": settings.ratio, "seed": settings.seed}
        place = self._place("mask", "mask")
        corpora = self.corpus("clean"), self.corpus("weak")
        self.steps.append(MakeMask(*place, self.importance, *corpora, options))
        return str(place[2] / "mask.safetensors")

    def finetune(self, start: str) -> str:
        """The last stage, on the clean set, for a recipe that can also do without one."""
        return self.train("finetune", start) if "clean" in self.corpora else start

    def _place(self, name: str, phase: str) -> tuple[str, str, Path]:
        if any(step.name == name for step in self.steps):
            raise LotteryError(f"The recipe has two steps named {name!r}: give one another name")
        phases = [phase if phase in PHASES else "weak", *(step.phase for step in self.steps)]
        return name, max(phases, key=PHASES.index), self.folder / "stages" / name
