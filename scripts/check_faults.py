"""Stop runs at random moments, and check that each still ends with an unstopped run's model.

    python scripts/check_faults.py ENCODER [--stops 30] [--seed 0]

ENCODER should be a tiny one. A stop is kill -9, or one time in four Ctrl-C.
"""

import multiprocessing
import os
import random
import signal
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import torch
import typer

import spacy_lottery.training.api  # noqa: F401 - once, and not again in each attempt
from spacy_lottery.cli import main as command
from spacy_lottery.training.stamps import checksum

EXAMPLE = Path(__file__).parents[1] / "assets" / "example"
RECIPES = (
    "relabel",
    "lottery --head span --mask hard --ranking layers",
    "bond",
    "roster+lottery --set recipe.members=1",
    "needle --set recipe.mlm_epochs=1",
    f"controster --set recipe.members=1 --out-of-domain {EXAMPLE / 'test.conll'}::ORG=OTHER",
)


def attempt(arguments: list[str], log: Path, stop: tuple[float, int] | None = None) -> bool:
    """Run the command in a process of its own. Return whether it got to its end."""

    def run() -> None:
        sys.stdout = sys.stderr = log.open("a", buffering=1)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        command(arguments)

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join(stop and stop[0])
    if stop and process.is_alive():
        os.kill(process.pid or 0, stop[1])
        process.join()
    elif process.exitcode:
        sys.exit(f"A run failed by itself:\n{log.read_text()[-2000:]}")
    return process.exitcode == 0


def weights(run: Path) -> list[str]:
    return [checksum(run / "model" / name / "model") for name in ("transformer", "lottery_ner")]


def main(encoder: Path, stops: int = 30, seed: int = 0) -> None:
    torch.set_num_threads(1)
    os.environ["SPACY_LOTTERY_CHECKPOINT_SECONDS"] = "0"
    generator, totals = random.Random(seed), Counter[str]()
    for recipe in RECIPES:
        with TemporaryDirectory() as name:
            folder, log = Path(name), Path(name, "log")
            arguments = [
                "train",
                "--recipe",
                *recipe.split(),
                f"--encoder={encoder}",
                "--no-report",
            ]
            arguments += [f"--clean={EXAMPLE / 'clean.conll'}", f"--weak={EXAMPLE / 'test.conll'}"]
            arguments += ["--set=*.budget.epochs=3", "--output"]
            start = perf_counter()
            attempt([*arguments, str(folder / "whole")], log)
            seconds, wanted, run = perf_counter() - start, -(-stops // len(RECIPES)), 0
            while wanted:
                run += 1
                again = [*arguments, str(folder / str(run))]
                while True:
                    moment = generator.uniform(0.0, 0.5) * seconds
                    kind = signal.SIGINT if generator.random() < 0.25 else signal.SIGKILL
                    if attempt(again, log, (moment, kind) if wanted else None):
                        break
                    wanted -= 1
                    totals[kind.name] += 1
                same = weights(folder / str(run)) == weights(folder / "whole")
                totals["the same" if same else "different"] += 1
            totals["from a checkpoint"] += log.read_text().count("Going on after")
        print(recipe.split()[0], dict(totals), flush=True)
    sys.exit(bool(totals["different"]))


if __name__ == "__main__":
    typer.run(main)
