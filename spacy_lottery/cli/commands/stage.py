from pathlib import Path
from typing import Annotated, Literal

from typer import Argument

from spacy_lottery.cli import training_options as shared


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run from `train --plan-only`.")],
    phase: Literal["init-model", "clean", "mask", "weak", "finetune", "evaluate"],
    gpu_id: shared.Gpu = -1,
) -> None:
    """Take a planned run to the end of one phase. The project's commands call this."""
    from spacy_lottery.training.finish import finish
    from spacy_lottery.training.launch import launch
    from spacy_lottery.training.run import Run

    def work(gpu_id: int) -> None:
        if phase == "evaluate":
            finish(Run(folder), gpu_id)
        else:
            Run(folder).advance(phase, gpu_id)

    launch(folder, gpu_id, work)
