"""What a command sets up in its process before it starts: the user's code, and the GPU."""

from pathlib import Path

import spacy

from spacy_lottery.errors import LotteryError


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
