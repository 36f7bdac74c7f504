"""Every command and recipe from start to exit, on the example and on ten times its size.

    python scripts/benchmark_commands.py ENCODER [--only GLOB] [--output FILE]

With a tiny encoder, such as that of tests/tiny.py, this shows all that is not matrix products.
Each time is saved as it is taken, and one that the output has is not taken again.
"""

import shlex
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import typer

from spacy_lottery import data
from spacy_lottery.training.settings import RECIPES

EXAMPLE = Path(__file__).resolve().parents[1] / "assets" / "example"
TRAIN = "train --clean clean.conll --weak weak.spacy --test test.conll --encoder {encoder}"
COMMANDS = {
    "--help": "--help",
    "convert": "convert clean.conll clean.spacy",
    "split": "split test.conll parts",
    "label": "label raw.txt weak.spacy --terms {terms}",
    "inspect": "inspect weak.spacy",
    "init-model": "init-model init --data weak.spacy --encoder {encoder}",
    "train": f"{TRAIN} --output run",
    "train, nothing to redo": f"{TRAIN} --output run",
    "mask": "mask run/stages/clean/importance.safetensors mask.safetensors --ratio 0.8",
    "evaluate": "evaluate run/model test.conll",
    "evaluate --report": "evaluate run/model test.conll --report report.html",
    "predict": "predict run/model raw.txt found.jsonl",
    "suggest": "suggest run/model raw.txt next.jsonl",
    "optimize": "optimize run/model int8",
    "distill": "distill run/model raw.txt student",
    **{f"train {name}": f"{TRAIN} --recipe {name} --output {name}" for name in RECIPES[1:]},
}
NEEDED = ("label", "train")  # later commands read what these write


def write_inputs(folder: Path, copies: int) -> None:
    """Each further copy of a sentence starts with its number, so that none is a repeat."""
    for name, end, start in [
        ("raw.txt", "\n", "{} "),
        ("clean.conll", "\n\n", "{}\tO\n"),
        ("test.conll", "\n\n", "{}\tO\n"),
    ]:
        records = (EXAMPLE / name).read_text(encoding="utf-8").strip().split(end)
        more = [start.format(n) + record for n in range(1, copies) for record in records]
        (folder / name).write_text(end.join([*records, *more]) + end, encoding="utf-8")


def main(encoder: str, only: str = "*", output: Path = Path("results/commands.json")) -> None:
    times = data.read_json(output) if output.exists() else {}
    names = {"encoder": shlex.quote(encoder), "terms": shlex.quote(str(EXAMPLE / "terms"))}
    for size, copies in (("example", 1), ("ten times", 10)):
        taken = times.setdefault(size, {})
        wanted = [name for name in COMMANDS if fnmatchcase(name, only) and name not in taken]
        with TemporaryDirectory() as folder:
            write_inputs(Path(folder), copies)
            for name in (name for name in COMMANDS if wanted and name in (*wanted, *NEEDED)):
                arguments, start = shlex.split(COMMANDS[name].format(**names)), perf_counter()
                command = [sys.executable, "-m", "spacy_lottery", *arguments]
                subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
                taken[name] = round(perf_counter() - start, 2)
                print(f"{size:10}{name:24}{taken[name]:8.2f} s", flush=True)
                data.write_json(output, times)


if __name__ == "__main__":
    typer.run(main)
