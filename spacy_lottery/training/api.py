"""Training in one call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy_lottery.data import ReadOptions
from spacy_lottery.training.finish import finish
from spacy_lottery.training.inputs import Source, name_sources
from spacy_lottery.training.launch import launch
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
    out_of_domain: File | Sequence[File] = (),
    reading: ReadOptions | None = None,
    gpu_id: int = -1,
    report: bool = True,
    log: Log = print,
    **settings: Any,
) -> Path:
    """Do what `spacy-lottery train` does, and return the folder of the finished pipeline.

    The other keyword arguments are the fields of `Settings`. Under torchrun, every process must
    make the same call.
    """
    foreign = [out_of_domain] if isinstance(out_of_domain, str | Path | Source) else out_of_domain
    sources = name_sources(foreign, clean=clean, weak=weak, dev=dev, test=test)
    plain: dict[str, Any] = {
        key: str(x) if isinstance(x, Path) else x for key, x in settings.items()
    }

    def work(gpu_id: int) -> Path:
        run = Run.create(Path(output), sources, Settings(**plain), reading, log, gpu_id)
        return finish(run, gpu_id, log, report)

    return launch(Path(output), gpu_id, work)
