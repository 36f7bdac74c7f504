"""A run's folder: whose it is, and who may write in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from spacy_lottery.errors import LotteryError

RECORD = "run.json"
DONE, PREDICTIONS = "done.json", "predictions"  # in a step's folder
_LOCK = ".run.lock"
_SCRATCH = (".*.tmp", "corpus/.*.tmp", "stages/.*.tmp", "stages/*/.*.tmp")  # of `data.replacing`


def is_run(folder: Path) -> bool:
    return (folder / RECORD).is_file() and b'"lottery_run"' in (folder / RECORD).read_bytes()


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Keep other runs out of `folder`, which must be new, empty or a run's.

    The lock ends with the process, however that ends. A folder that got no run is removed again.
    """
    if "$" in str(folder):
        raise LotteryError(f"spaCy's configs cannot hold the $ in {folder}. Choose another output.")
    if folder.exists() and not is_run(folder) and (folder.is_file() or _has_files(folder)):
        raise LotteryError(f"{folder} exists and is not a spacy-lottery run. Choose another.")
    is_new = not folder.exists()
    try:
        lock = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise LotteryError(
            f"Another run is working in {folder}. Wait for it, or choose another output."
        ) from None
    try:
        with lock:
            for pattern in _SCRATCH:  # what a killed run left
                for path in folder.glob(pattern):
                    path.unlink()
            yield
    finally:
        if not is_run(folder):
            (folder / _LOCK).unlink(missing_ok=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()


def _has_files(folder: Path) -> bool:
    return any(not path.name.startswith((_LOCK, f".{RECORD}.")) for path in folder.iterdir())
