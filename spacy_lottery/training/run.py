"""A run: a folder that holds its data, its plan, each step's result and the finished pipeline."""

import gc
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

from spacy_lottery import data
from spacy_lottery.environment import use_gpu
from spacy_lottery.errors import LotteryError
from spacy_lottery.training import checkpoints
from spacy_lottery.training.estimate import describe_plan, layer_weights
from spacy_lottery.training.folders import DONE, PREDICTIONS, RECORD, is_run
from spacy_lottery.training.inputs import Source, keep_provenance, read_corpora
from spacy_lottery.training.pipelines import head_of, read_config, remove_folder
from spacy_lottery.training.recipes import make_plan
from spacy_lottery.training.remarks import remarks
from spacy_lottery.training.settings import Settings
from spacy_lottery.training.stamps import Stamps, checksum
from spacy_lottery.training.steps import PHASES, InitModel, Log, Step

FORMAT = 1
_STARTED = "started.json"


class Run:
    """Open the run that `Run.create` has set up in `folder`.

    Whoever creates or advances one holds `folders.claim` on it.
    """

    def __init__(self, folder: Path) -> None:
        if not is_run(folder):
            raise LotteryError(f"{folder} holds no run. `train --plan-only` sets one up.")
        self.folder = folder
        self.record = data.read_json(folder / RECORD)
        self.settings = Settings(**self.record["settings"])
        labels = {role: about["labels"] for role, about in self.record["corpora"].items()}
        self.plan, self.result = make_plan(folder, self.settings, labels)

    @classmethod
    def create(
        cls,
        folder: Path,
        sources: Mapping[str, Source],
        settings: Settings,
        options: data.ReadOptions | None = None,
        log: Log = print,
        gpu_id: int = -1,
    ) -> Run:
        """Check the data and settings, and only then store them. Nothing is trained yet."""
        _check_inputs(folder, sources, settings)
        settings = _complete(settings, sources, log)
        with _scratch(folder) as scratch:
            reading = options or data.ReadOptions()
            corpora = read_corpora(sources, settings.lang or "en", reading, log, scratch)
            plan, _ = make_plan(folder, settings, {role: x.labels for role, x in corpora.items()})
            weights = layer_weights(plan)
            for remark in remarks(plan):
                log(remark)
            about = {
                role: {"sentences": x.sentences, "entities": x.entities.total(), "labels": x.labels}
                for role, x in corpora.items()
                if role in plan.used or role == "test"
            }
            data.write_json(
                folder / RECORD,
                {"lottery_run": FORMAT, "settings": asdict(settings), "corpora": about},
            )
            for role in about:
                data.write_docs(corpora[role].docs, Path(plan.corpus(role)))
        keep_provenance(sources, folder / "corpus" / "weak.spacy")
        log(f"Recipe {settings.recipe}: {' > '.join(step.name for step in plan.steps)}")
        run = cls(folder)
        stamps = run._stamps()
        if pending := run._pending(stamps):
            log(describe_plan(pending, weights, on_cpu=gpu_id < 0))
        # A project's commands depend on small files like this one, and need not hash the models.
        data.write_json(folder / "plan.json", stamps)
        return run

    def advance(self, until: str = "finetune", gpu_id: int = -1, log: Log = print) -> None:
        """Run the steps up to the end of phase `until`, but for those that are up to date."""
        use_gpu(gpu_id)
        stamps = self._stamps()
        pending = self._pending(stamps)
        needed = self._starts() if pending or until == "init-model" else []
        steps = [s for s in self.plan.steps if PHASES.index(s.phase) <= PHASES.index(until)]
        for step in steps:
            stamp = stamps[step.name]
            if step not in pending:
                if step in needed and not (step.folder / "model").exists():  # see `trim`
                    step.run(gpu_id, lambda line: None)
                log(f"{step.name}: up to date")
                continue
            log(f"\n[{step.name}]")
            _begin(step.folder, stamp)
            start = perf_counter()
            with _collecting():
                outcome = step.run(gpu_id, log)
            seconds = outcome.get("seconds", 0.0) + perf_counter() - start
            outcome |= {"stamp": stamp, "seconds": round(seconds, 1)}
            data.write_json(step.folder / DONE, outcome)  # last, so that it marks a whole result
            for name in (checkpoints.FILE, _STARTED):
                (step.folder / name).unlink(missing_ok=True)
        data.write_json(self.folder / "stages" / f"{until}.json", stamps)

    def outcome(self, step: Step) -> dict[str, Any]:
        """What a finished step recorded, or nothing."""
        done = step.folder / DONE
        kept = step in self._starts() or any(step.folder.glob("m*"))  # its model, or its mask
        return data.read_json(done) if kept and done.is_file() else {}

    def trim(self) -> None:
        """Delete the predictions and the untrained pipelines, which are made again when needed."""
        for step in self.plan.steps:
            remove_folder(step.folder / PREDICTIONS)
        for step in self._starts():
            remove_folder(step.folder / "model")

    def _starts(self) -> list[Step]:
        return [
            step
            for step in self.plan.steps
            if isinstance(step, InitModel)
            and step.phase == "init-model"
            and str(step.folder / "model") != self.result
        ]

    def _pending(self, stamps: Mapping[str, str]) -> list[Step]:
        return [s for s in self.plan.steps if self.outcome(s).get("stamp") != stamps[s.name]]

    def _stamps(self) -> dict[str, str]:
        settings = self.settings
        inputs = [self.plan.corpus(role) for role in self.record["corpora"]]
        inputs += filter(None, [settings.backbone, settings.encoder])
        code = checksum(Path(settings.code)) if settings.code else ""
        stamps = Stamps(inputs, salt=version("spacy-lottery") + code)
        # The test set is no step's input, but it is the evaluation's.
        steps = {step.name: stamps.add(step.folder, step.inputs()) for step in self.plan.steps}
        return steps | {"evaluate": stamps.add(self.folder / "model", [self.result, *inputs])}


def _begin(folder: Path, stamp: str) -> None:
    """Clear a step's folder, unless it holds an unfinished attempt at the same work."""
    started = folder / _STARTED
    (folder / DONE).unlink(missing_ok=True)
    if not (started.is_file() and data.read_json(started) == stamp):
        started.unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(folder)
        data.write_json(started, stamp)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Not the system's, which may be in memory. By its name, it is no file of the user's."""
    scratch = folder / f".{RECORD}.data"
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed run left
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _collecting() -> Iterator[None]:
    """Free what the block leaves: a pipeline is full of cycles, and holds gigabytes."""
    gc.freeze()  # going through the libraries' objects too would take most of a second
    try:
        yield
    finally:
        gc.collect()
        gc.unfreeze()


def _complete(settings: Settings, sources: Mapping[str, Source], log: Log) -> Settings:
    if not sources.keys() & {"clean", "weak"}:
        raise LotteryError("There is nothing to train on: give --clean, --weak or both")
    head = settings.head or head_of(settings.backbone)
    default, why = "relabel", ""
    if "weak" not in sources:
        default, why = "supervised", "no weak data"
    elif head != "softmax":
        default, why = "lottery", f"the {head} head"
    if why and not settings.recipe:
        log(f"With {why}, the recipe is {default}.")
    inherited = read_config(settings.backbone)["nlp"]["lang"] if settings.backbone else "en"
    return replace(
        settings,
        recipe=settings.recipe or default,
        lang=(settings.lang or inherited).strip().lower(),
    )


def _check_inputs(folder: Path, sources: Mapping[str, Source], settings: Settings) -> None:
    inputs = [source.path for source in sources.values()]
    for path in [*inputs, *map(Path, filter(None, [settings.backbone]))]:
        if any(
            path.resolve().is_relative_to(folder.resolve() / p)
            for p in ("corpus", "stages", "model")
        ):
            raise LotteryError(f"This run would overwrite its input {path}. Choose another output.")
