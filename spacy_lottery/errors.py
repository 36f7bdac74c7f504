"""The error that any part of the package may raise at its user."""


class LotteryError(ValueError):
    """A fault in the user's input or settings. The command line prints it with no traceback."""


class ReportedError(LotteryError):
    """Under torchrun, a failure that another process on this machine shows to the user."""
