"""The `spacy-lottery` command: it parses, calls and prints."""

import atexit
import gc
import io
import re
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from spacy_lottery.cli import commands
from spacy_lottery.errors import LotteryError, ReportedError

app = typer.Typer(
    help="Train a spaCy NER model from a few clean sentences and weakly labelled text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in iter_modules(commands.__path__):
    app.command(_module.name.replace("_", "-"))(
        import_module(f"{commands.__name__}.{_module.name}").command
    )


def main(args: list[str] | None = None) -> None:
    if args is None:  # the process is this command's alone
        _start_quickly(sys.argv[1:])
        atexit.register(_end_quickly)
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' text may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args, prog_name="spacy-lottery")
    except (LotteryError, OSError) as error:
        if not isinstance(error, ReportedError):
            print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(1) from None


def _start_quickly(args: list[str]) -> None:
    gc.set_threshold(50_000)  # at the default, imports set off many useless collections
    runs_code = any(arg.startswith(("--model", "--code", "--function", "--ray")) for arg in args)
    if args[:1] in (["convert"], ["split"], ["inspect"], ["label"]) and not runs_code:
        # Thinc imports PyTorch if it can, which takes longer than all the rest of spaCy.
        sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    if not runs_code and not re.search(r" (-g|--gpu-id)[= ]?\d", " ".join(args)):
        # PyTorch imports this compiler for GPUs if it can.
        sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def _end_quickly() -> None:
    """Spare a second of collecting PyTorch's modules, unless Triton would list them as leaks."""
    if not sys.modules.get("triton"):
        gc.freeze()
