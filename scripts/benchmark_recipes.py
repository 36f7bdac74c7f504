"""Test F1 and training time of each recipe, through the project's own commands.

    python scripts/benchmark_recipes.py DATA_DIR RESULTS.jsonl [RUN ...]

Each result is appended as it finishes, and a run that RESULTS already holds is skipped.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

WIKIGOLD = "supervised smooth-bound lottery bond roster needle needle+lottery roster+lottery"
RUNS = {recipe: {"dataset": "wikigold", "recipe": recipe} for recipe in WIKIGOLD.split()}
RUNS["controster"] = {
    "dataset": "covidnews",
    "recipe": "controster",
    "weak_size": "2000",
    "out_of_domain": "corpus/wikigold/weak.spacy::PER=person,LOC=location,ORG=organization",
}


def run_project(variables: dict[str, str], *commands: str) -> None:
    options = [word for key, value in variables.items() for word in (f"--vars.{key}", value)]
    for command in commands:
        project = [sys.executable, "-m", "spacy", "project", "run", command, "."]
        subprocess.run([*project, *options], check=True)


def main(
    data_dir: Path, results: Path, runs: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    lines = results.read_text().splitlines() if results.exists() else []
    done = {json.loads(line)["run"] for line in lines}
    shared = {"data_dir": str(data_dir)}
    for name in (name for name in runs or RUNS if name not in done):
        run_project(shared | {"dataset": "wikigold"}, "convert")
        run_project(shared | RUNS[name], "convert", "plan")
        folder = Path("training", RUNS[name]["dataset"])
        stage = [sys.executable, "-m", "spacy_lottery", "stage", str(folder), "evaluate"]
        subprocess.run(stage, check=True)
        meta = json.loads((folder / "model" / "meta.json").read_text())
        scores = {key: x for key, x in meta["performance"].items() if key != "ents_per_type"}
        with results.open("a") as file:
            print(json.dumps({"run": name, **RUNS[name], **scores, **meta["lottery"]}), file=file)


if __name__ == "__main__":
    typer.run(main)
