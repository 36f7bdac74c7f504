"""Training in one call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy_lottery.training.finish import finish
from spacy_lottery.training.inputs import Source, name_sources
from spacy_lottery.training.run import Run
from spacy_lottery.training.settings import Settings
from spacy_lottery.training.steps import Log

File = str | Path | Source


def train(
    output: str | Path,
    *,
    clean: File | None = None,
    weak: File | None = None,
    dev: File | None = None,
    test: File | None = None,
    out_of_domain: Sequence[File] = (),
    gpu_id: int = -1,
    log: Log = print,
    **settings: Any,
) -> Path:
    """Do what `spacy-lottery train` does, and return the folder of the finished pipeline.

    The other keyword arguments are the fields of `Settings`.
    """
    sources = name_sources(out_of_domain, clean=clean, weak=weak, dev=dev, test=test)
    return finish(Run.create(Path(output), sources, Settings(**settings), log=log), gpu_id, log)
