"""Running experiments, and keeping one result file for each."""

import json
import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import torch
from filelock import FileLock, Timeout

from experiments.corpora import write_corpora
from experiments.grid import Experiment
from experiments.stock import train_stock
from spacy_lottery import data
from spacy_lottery.environment import use_gpu
from spacy_lottery.errors import LotteryError
from spacy_lottery.training.api import train
from spacy_lottery.training.estimate import multiply_adds_per_second
from spacy_lottery.training.memory import keep_few_kernels
from spacy_lottery.training.run import Run

WORK = Path("training", "experiments")


def run_missing(
    runs: list[Experiment], data_dir: str, results: Path, keep: bool, gpu_id: int = -1
) -> None:
    """Runs on one data set and seed share a folder, and so the stages that they have in common.

    Several processes may work through the list at once: each takes the folders that are free.
    """
    use_gpu(gpu_id)
    keep_few_kernels()  # `train` would come too late, after the matrix speed is measured
    groups: dict[Path, list[Experiment]] = {}
    for run in dict.fromkeys(runs):
        groups.setdefault(WORK / f"{run.dataset}-{run.seed}", []).append(run)
    for folder, group in groups.items():
        try:
            with FileLock(f"{folder}.lock", timeout=0):
                for run in group:
                    _run_if_missing(run, data_dir, folder, results / f"{run.name}.json", gpu_id)
                if not keep:
                    shutil.rmtree(folder, ignore_errors=True)
        except Timeout:
            print(f"Another process is working in {folder}.")


def _run_if_missing(
    run: Experiment, data_dir: str, folder: Path, result: Path, gpu_id: int
) -> None:
    if result.exists():
        return
    print(f"\n=== {run.name}", flush=True)
    try:
        files = write_corpora(run, data_dir, folder)
    except LotteryError as error:  # the other data sets can still be run
        print(f"Skipped: {error}")
        return
    commit = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    about: dict[str, Any] = {
        "settings": run.settings(),
        "commit": subprocess.check_output(commit, text=True).strip(),
        "python": platform.python_version(),
        "versions": {name: version(name) for name in ("spacy", "torch", "transformers")},
        "machine": platform.machine(),
        "gpu": torch.cuda.get_device_name(gpu_id) if gpu_id >= 0 else None,
        "matrix_gflops": round(2 * multiply_adds_per_second() / 1e9),  # what the times depend on
        "threads": torch.get_num_threads(),
    }
    start = perf_counter(), process_time()
    if run.recipe.startswith("stock"):
        about |= train_stock(files, run.recipe == "stock-mixed", run.seed, folder, gpu_id)
    else:
        about |= _train_ours(run, files, folder / "run", gpu_id)
    # Less than the number of threads when the machine had other work, which lengthens the times.
    about["busy_cores"] = round((process_time() - start[1]) / (perf_counter() - start[0]), 2)
    data.write_json(result, about)


def _train_ours(
    run: Experiment, files: dict[str, str], folder: Path, gpu_id: int
) -> dict[str, Any]:
    files.pop("valid", None)
    options: dict[str, Any] = {
        key: getattr(run, key) or None for key in ("recipe", "mask", "ranking", "encoder")
    }
    options |= files
    model = train(folder, seed=run.seed, gpu_id=gpu_id, report=False, **options)
    meta = json.loads((model / "meta.json").read_bytes())
    done = Run(folder)
    mask = next((done.outcome(step) for step in done.plan.steps if step.phase == "mask"), None)
    return {
        "scores": meta["performance"],
        **{key: meta["lottery"][key] for key in ("recipe", "data", "seconds")},
        "mask": mask and {key: mask[key] for key in ("kind", "ranking", "p", "masked")},
    }
