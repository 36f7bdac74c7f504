import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.cli import training_options as shared
from spacy_lottery.errors import LotteryError


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A pipeline's folder or package name.")],
    text: Annotated[
        Path, Argument(metavar="TEXT", help="One text a line, JSONL, CSV or a folder.")
    ],
    output: Annotated[
        Path, Argument(metavar="OUTPUT", help="A .jsonl, .spacy, .conll or .iob file.")
    ],
    threshold: Annotated[
        float | None,
        Option(min=0, max=1, metavar="P", help="Leave out entities of lower confidence."),
    ] = None,
    confidence_column: Annotated[
        bool, Option("--confidence-column", help="In a column file, put one before the tags.")
    ] = False,
    wrapped: Annotated[
        bool | None, Option(help="Sentences run on over line breaks. On for a folder.")
    ] = None,
    n_process: Annotated[int, Option(min=1, help="Processes to run, each on one core.")] = 1,
    gpu_id: shared.Gpu = -1,
    ray_workers: options.RayWorkers = None,
    ray_address: options.RayAddress = None,
) -> None:
    """Find the entities in raw text, each with its confidence."""
    if n_process > 1 and gpu_id >= 0:
        raise LotteryError("Processes cannot share a GPU. Give --n-process or --gpu-id, not both.")
    if (ray_workers or ray_address) and (n_process > 1 or gpu_id >= 0):
        raise LotteryError("Each Ray worker is one CPU core. Leave out --n-process and --gpu-id.")
    cluster = options.cluster(ray_workers, ray_address)

    import multiprocessing

    import spacy

    from spacy_lottery import data
    from spacy_lottery.deployment.prediction import predict_file, set_threshold
    from spacy_lottery.environment import use_gpu

    if n_process > 1 and sys.platform == "linux":
        # By Python's default, each worker would import PyTorch anew and need a pickled pipeline.
        multiprocessing.set_start_method("fork", force=True)
    use_gpu(gpu_id)
    nlp = spacy.load(Path(model) if Path(model).is_dir() else model)
    if threshold is not None:
        set_threshold(nlp, threshold)
    report = data.ReadReport()
    totals = predict_file(
        nlp,
        text,
        output,
        n_process=n_process,
        cluster=cluster,
        wrapped=wrapped,
        confidence_column=confidence_column,
        report=report,
    )
    print(f"{report}\nWrote {totals} to {output}.")
