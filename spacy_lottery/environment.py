"""What a command sets up in its process: the user's code, the GPU, and who shares its work."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

import spacy

from spacy_lottery.errors import LotteryError

if TYPE_CHECKING:
    from torch.distributed import ProcessGroup

# The processes that share each pass of any encoder. Only a training stage sets it, so a pipeline
# in the user's own distributed program never makes a collective call.
sharers: ContextVar[ProcessGroup | None] = ContextVar("sharers", default=None)


@contextmanager
def sharing(group: ProcessGroup | None) -> Iterator[None]:
    token = sharers.set(group)
    try:
        yield
    finally:
        sharers.reset(token)


def is_follower() -> bool:
    """Whether this process shares a stage whose files another one writes."""
    group = sharers.get()
    return group is not None and group.rank() > 0


def import_code(path: str | Path) -> None:
    if Path(path).suffix != ".py" or not Path(path).is_file():
        raise LotteryError(f"--code {path} is not a Python file. Check the path.")
    spacy.util.import_file("python_code", Path(path))


def use_gpu(gpu_id: int) -> None:
    """Make the GPU spaCy's device. A negative id leaves it on the CPU."""
    try:
        if gpu_id >= 0:
            spacy.require_gpu(gpu_id)
    except (ValueError, RuntimeError) as error:
        raise LotteryError(
            f"Cannot use GPU {gpu_id}: {error}. It needs CuPy and a CUDA build of PyTorch: "
            "https://spacy.io/usage#gpu"
        ) from None
