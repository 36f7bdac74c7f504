"""Working on a run, in one process or in all those that `torchrun` started."""

import gc
import os
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from spacy_lottery import data
from spacy_lottery.environment import import_code, use_gpu
from spacy_lottery.training.folders import RECORD, claim
from spacy_lottery.training.loop import Stage, train_stage
from spacy_lottery.training.memory import keep_few_kernels
from spacy_lottery.training.team import is_launched, meet, tell


def launch[Result](folder: Path, gpu_id: int, work: Callable[[int], Result]) -> Result:
    """Claim `folder`, and call `work` with the GPU to use.

    Under torchrun only rank 0 does. The others join each stage that it trains, and get its result.
    """
    keep_few_kernels()  # before the time estimate or a teacher multiplies anything
    if not is_launched():
        with claim(folder):
            return work(gpu_id)
    if gpu_id >= 0:
        gpu_id = int(os.environ["LOCAL_RANK"])
        use_gpu(gpu_id)
    with meet(str(folder), gpu_id >= 0) as group:
        if group.rank():
            return _follow(folder, gpu_id)
        with claim(folder):
            result = work(gpu_id)
        return tell(result)


def _follow(folder: Path, gpu_id: int) -> Any:
    message = tell()
    if isinstance(message, Stage) and (code := data.read_json(folder / RECORD)["settings"]["code"]):
        import_code(code)
    while isinstance(message, Stage):
        with Path(os.devnull).open("w") as null, redirect_stdout(null), redirect_stderr(null):
            train_stage(*message, gpu_id)
        gc.collect()  # a pipeline is full of cycles, and holds gigabytes
        message = tell()
    return message
