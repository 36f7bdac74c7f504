"""The three kinds of step that a recipe is made of. Each writes into a folder of its own."""

import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any

from spacy.training.initialize import init_nlp
from spacy.training.loop import train as spacy_train
from thinc.api import Config

from spacy_lottery.training.configs import load_config
from spacy_lottery.training.corpus import get_ner
from spacy_lottery.training.masking import format_mask, write_mask
from spacy_lottery.training.pipelines import init_model, model_config
from spacy_lottery.training.sentences import load_sentences

# What `spacy project run` shows as commands. A recipe has any number of steps in each.
PHASES = ("init-model", "clean", "mask", "weak", "finetune", "evaluate")
Log = Callable[[str], None]


@dataclass
class Step:
    name: str
    phase: str
    folder: Path

    def inputs(self) -> Any:
        """All that decides the result, as JSON. A path in it stands for what is made there."""
        raise NotImplementedError

    def run(self, gpu_id: int, log: Log) -> dict[str, Any]:
        """Do the work, and return what is worth keeping about it."""
        raise NotImplementedError


@dataclass
class InitModel(Step):
    labels: list[str]
    source: str | None
    seed: int
    options: dict[str, Any]  # of `model_config`

    def inputs(self) -> Any:
        return [self.labels, self.source, self.seed, self.options, model_config(**self.options)]

    def run(self, gpu_id: int, log: Log) -> dict[str, Any]:
        config = model_config(source=self.source, **self.options)
        init_model(self.folder / "model", self.labels, config, source=self.source, seed=self.seed)
        log(f"Labels: {', '.join(self.labels)}")
        return {}


@dataclass
class Train(Step):
    template: str
    settings: dict[str, Any]
    overrides: dict[str, Any]

    @cached_property
    def config(self) -> Config:
        return load_config(self.template, self.settings, self.overrides)

    def inputs(self) -> Config:
        return self.config

    def run(self, gpu_id: int, log: Log) -> dict[str, Any]:
        config = self.folder / "config.cfg"
        self.config.to_disk(config, interpolate=False)
        command = ["python", "-m", "spacy", "train", config, "--output", self.folder]
        log(shlex.join(map(str, [*command, "--gpu-id", gpu_id])))
        nlp = init_nlp(Config().from_disk(config, interpolate=False), use_gpu=gpu_id)
        # Our logger goes past this stream, and leaves in it only spaCy's own remarks.
        ours = nlp.config["training"]["logger"]["@loggers"] == "spacy_lottery.progress.v1"
        spacy_train(nlp, self.folder, use_gpu=gpu_id, stdout=StringIO() if ours else sys.stdout)
        # The last step is the result. "Best" could only be that, or the untrained first step.
        shutil.rmtree(self.folder / "model-best")
        (self.folder / "model-last").rename(self.folder / "model")
        return {"losses": [round(loss, 5) for loss in get_ner(nlp).losses]}


@dataclass
class MakeMask(Step):
    scores: str
    clean: str
    weak: str
    options: dict[str, Any]  # of `write_mask`

    def inputs(self) -> Any:
        return [self.scores, self.clean, self.weak, self.options]

    def run(self, gpu_id: int, log: Log) -> dict[str, Any]:
        clean, weak = load_sentences([self.clean, self.weak])
        output = self.folder / "mask.safetensors"
        summary = write_mask(Path(self.scores), output, clean, weak, **self.options)
        log(format_mask(summary))
        return summary
