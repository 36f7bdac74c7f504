"""The three kinds of step that a recipe is made of. Each writes into a folder of its own."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from thinc.api import Config

from spacy_lottery.lottery.ratio import count_labelled_words
from spacy_lottery.training.configs import load_config
from spacy_lottery.training.files import open_sentences
from spacy_lottery.training.loop import train_stage
from spacy_lottery.training.masking import format_mask, write_mask
from spacy_lottery.training.pipelines import init_model, model_config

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
        config = self.config.copy()
        if not self.template.endswith(".cfg") and not config["training"]["patience"]:
            config["paths"]["dev"] = None  # it is only scored, so adding some costs no training
        return config

    def run(self, gpu_id: int, log: Log) -> dict[str, Any]:
        config = self.folder / "config.cfg"
        self.config.to_disk(config, interpolate=False)
        command = ["python", "-m", "spacy", "train", config, "--output", self.folder]
        log(shlex.join(map(str, [*command, "--gpu-id", gpu_id])))
        return train_stage(Config().from_disk(config, interpolate=False), self.folder, gpu_id)


@dataclass
class MakeMask(Step):
    scores: str
    clean: str
    weak: str
    options: dict[str, Any]  # of `write_mask`

    def inputs(self) -> Any:
        return [self.scores, self.clean, self.weak, self.options]

    def run(self, gpu_id: int, log: Log) -> dict[str, Any]:
        clean, weak = map(count_labelled_words, open_sentences([self.clean, self.weak]))
        output = self.folder / "mask.safetensors"
        summary = write_mask(Path(self.scores), output, clean, weak, **self.options)
        log(format_mask(summary))
        return summary
