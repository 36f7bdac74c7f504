"""Training speed and peak memory, beside stock spaCy on the same encoder and sentences.

    python scripts/benchmark_training.py SENTENCES [--encoder NAME] [--gpu-id N]

SENTENCES is labelled data in any format. Each side runs in a process of its own, on batches of 32.
Stock spaCy gets them sorted by length, which is its best case; ours are shuffled, as in training.
"""

import json
import random
import resource
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from spacy.language import Language

BATCH, WARM_UP = 32, 2


def stock_pipeline(encoder: str) -> tuple["Language", Any]:
    """What `spacy init config -p ner -G -o accuracy` describes."""
    from spacy.cli.init_config import init_config
    from spacy.util import load_model_from_config

    config = init_config(lang="en", pipeline=["ner"], optimize="accuracy", gpu=True, silent=True)
    config["components"]["transformer"]["model"]["name"] = encoder
    nlp = load_model_from_config(config, auto_fill=True)
    return nlp, nlp.create_optimizer()


def our_pipeline(encoder: str) -> tuple["Language", Any]:
    from spacy.util import load_model_from_config

    from spacy_lottery.lottery.adam import build_adam
    from spacy_lottery.training.feed import keep_freed_memory
    from spacy_lottery.training.pipelines import model_config

    keep_freed_memory()
    return load_model_from_config(model_config(encoder=encoder), auto_fill=True), build_adam(3e-5)


def measure(side: str, path: Path, encoder: str, steps: int, gpu_id: int) -> dict[str, float]:
    import spacy
    import torch
    from spacy.training import Example
    from spacy.util import minibatch
    from thinc.api import set_gpu_allocator

    from spacy_lottery.data import read_docs

    if gpu_id >= 0:
        set_gpu_allocator("pytorch")
        spacy.require_gpu(gpu_id)
    nlp, optimizer = (stock_pipeline if side == "stock" else our_pipeline)(encoder)
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in read_docs(path, nlp)]
    nlp.initialize(lambda: examples, sgd=optimizer)
    generator = random.Random(0)
    examples = generator.sample(examples, (WARM_UP + steps) * BATCH)
    warm_up, timed = examples[: WARM_UP * BATCH], examples[WARM_UP * BATCH :]
    batches = list(minibatch(sorted(timed, key=len) if side == "stock" else timed, BATCH))
    generator.shuffle(batches)

    def train(batches: Any) -> float:
        start = perf_counter()
        for batch in batches:
            nlp.update(batch, drop=0.1, sgd=False)  # type: ignore[arg-type]
            for _, component in nlp.pipeline:  # as `spacy train` does it
                component.finish_update(optimizer)  # type: ignore[attr-defined]
            optimizer.step_schedules()
        if gpu_id >= 0:
            torch.cuda.synchronize()
        return perf_counter() - start

    train(minibatch(warm_up, BATCH))
    speed = sum(map(len, timed)) / train(batches)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else KiB
    return {"speed": speed, "gigabytes": peak * (1 if sys.platform == "darwin" else 1024) / 1e9}


def main(
    sentences: Path,
    encoder: str = "FacebookAI/roberta-base",
    steps: int = 16,
    gpu_id: int = -1,
    side: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    if side:
        print(json.dumps(measure(side, sentences, encoder, steps, gpu_id)))
        return
    speeds = {}
    for name in ("stock", "spacy-lottery"):
        command = [sys.executable, *sys.argv, "--side", name]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        result = json.loads(output.splitlines()[-1])
        speeds[name] = result["speed"]
        print(f"{name:14}{result['speed']:8.0f} words/s{result['gigabytes']:6.1f} GB", flush=True)
    print(f"ratio {speeds['spacy-lottery'] / speeds['stock']:.1f}")


if __name__ == "__main__":
    typer.run(main)
