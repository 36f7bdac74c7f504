"""The error for a fault in a data file."""

from pathlib import Path

from spacy_lottery.errors import LotteryError


class DataError(LotteryError):
    """`place` is "file:line", or the file if no line is at fault. `problem` ends in a remedy."""

    def __init__(self, place: str | Path, problem: str) -> None:
        super().__init__(place, problem)

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


def quote(value: object, limit: int = 60) -> str:
    """A value as a message shows it: quoted, and short however long the input was."""
    shown = repr(value)
    return shown if len(shown) <= limit else f"{shown[: limit - 3]}..."
