"""Run the accuracy experiments that have no result file yet.

    python scripts/run_experiments.py [--data-dir DIR] [--tables "default masks"] [--only GLOB]

It can be stopped at any time, and goes on from the stage that it was in.
"""

from fnmatch import fnmatchcase
from pathlib import Path

import typer
from experiments.grid import by_table
from experiments.running import run_missing


def main(
    data_dir: str = "",
    tables: str = "",
    only: str = "*",
    results: Path = Path("results/accuracy"),
    keep: bool = False,
    gpu_id: int = -1,
) -> None:
    known = by_table()
    if unknown := {*tables.split()} - known.keys():
        raise typer.BadParameter(f"no table {min(unknown)}. Choose from: {', '.join(known)}")
    runs = [run for table in tables.split() or known for run in known[table]]
    chosen = [run for run in runs if fnmatchcase(run.name, only)]
    run_missing(chosen, data_dir, results, keep, gpu_id)


if __name__ == "__main__":
    typer.run(main)
