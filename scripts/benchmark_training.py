"""Training speed and peak memory, beside a tuned Hugging Face loop and stock spaCy.

    python scripts/benchmark_training.py SENTENCES [--no-bf16] [--batch-size N] [--output FILE]

SENTENCES is labelled data in any format. Each side runs in a process of its own, on the same
sentences. The others get them sorted by length, which is their best case; ours are shuffled, as in
training. The sides take turns for `--rounds`, and each one's median counts.
"""

import json
import random
import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Annotated, Any

import spacy
import torch
import typer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config, minibatch
from thinc.api import get_torch_default_device, set_gpu_allocator
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer

from spacy_lottery import data
from spacy_lottery.lottery.adam import build_adam
from spacy_lottery.pipeline.shim import has_bf16
from spacy_lottery.training.memory import keep_few_kernels, keep_freed_memory
from spacy_lottery.training.pipelines import model_config

WARM_UP = 2
# What turns sentences into a batch, which is not timed, and what trains on one.
Side = tuple[Callable[[list[Doc]], Any], Callable[[Any], None]]


@dataclass
class Task:
    docs: list[Doc]
    encoder: str
    bf16: bool


def ours(task: Task) -> Side:
    keep_few_kernels()
    overrides = {"components.transformer.model.bf16": task.bf16}
    config = model_config(encoder=task.encoder, overrides=overrides)
    return _spacy_side(load_model_from_config(config, auto_fill=True), build_adam(3e-5), task)


def stock_pipeline(encoder: str) -> tuple[Any, Any]:
    """What `spacy init config -p ner -G -o accuracy` describes. It has no bf16 on a CPU."""
    from spacy.cli.init_config import init_config

    config = init_config(lang="en", pipeline=["ner"], optimize="accuracy", gpu=True, silent=True)
    config["components"]["transformer"]["model"]["name"] = encoder
    nlp = load_model_from_config(config, auto_fill=True)
    return nlp, nlp.create_optimizer()


def stock(task: Task) -> Side:
    return _spacy_side(*stock_pipeline(task.encoder), task)


def _spacy_side(nlp: Any, optimizer: Any, task: Task) -> Side:
    def examples(docs: list[Doc]) -> list[Example]:
        return [Example(nlp.make_doc(doc.text), doc) for doc in docs]

    def update(batch: list[Example]) -> None:
        nlp.update(batch, drop=0.1, sgd=False)
        for _, component in nlp.pipeline:  # as `spacy train` does it
            component.finish_update(optimizer)
        optimizer.step_schedules()

    nlp.initialize(lambda: examples(task.docs), sgd=optimizer)
    return examples, update


def hugging_face(task: Task) -> Side:
    """With autocast, fused AdamW and clipping, on batches that are tokenised beforehand."""
    device = get_torch_default_device()
    tags = sorted({f"{token.ent_iob_}{token.ent_type_}" for doc in task.docs for token in doc})
    tokenizer = AutoTokenizer.from_pretrained(task.encoder, add_prefix_space=True)
    model = AutoModelForTokenClassification.from_pretrained(task.encoder, num_labels=len(tags))
    optimizer = torch.optim.AdamW(model.to(device).train().parameters(), 3e-5, fused=True)

    def encode(docs: list[Doc]) -> dict[str, torch.Tensor]:
        words = [[token.text for token in doc] for doc in docs]
        batch = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        labels = torch.full_like(batch["input_ids"], -100)
        for row, doc in enumerate(docs):
            for token in doc:
                if pieces := batch.word_to_tokens(row, token.i):
                    labels[row, pieces.start] = tags.index(f"{token.ent_iob_}{token.ent_type_}")
        return {name: x.to(device) for name, x in {**batch, "labels": labels}.items()}

    def update(batch: dict[str, torch.Tensor]) -> None:
        with torch.autocast(device.type, torch.bfloat16, enabled=task.bf16):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()

    return encode, update


SIDES = {"spacy-lottery": ours, "Hugging Face": hugging_face, "stock spaCy": stock}


def draw(docs: list[Doc], encoder: str, batch_size: int, steps: int) -> list[Doc]:
    """Evenly spaced batches of the corpus sorted by length."""
    pieces = AutoTokenizer.from_pretrained(encoder).tokenize
    ranked = sorted(docs, key=lambda doc: len(pieces(" ".join(token.text for token in doc))))
    starts = [(2 * i + 1) * (len(docs) - batch_size) // (2 * steps) for i in range(steps)]
    return [doc for start in starts for doc in ranked[start : start + batch_size]]


def measure(side: str, task: Task, batch_size: int) -> dict[str, float]:
    keep_freed_memory()  # as our training does, and any other loop could
    prepare, update = SIDES[side](task)
    docs = task.docs
    if SIDES[side] is ours:
        docs = random.Random(0).sample(docs, len(docs))
    groups = sorted(minibatch(docs, batch_size), key=lambda group: -sum(map(len, group)))
    # On the largest batches, so that no side is timed while it gets its memory from the system.
    _seconds(lambda: [update(prepare(group)) for group in groups[:WARM_UP]])
    batches = list(map(prepare, random.Random(0).sample(groups, len(groups))))
    speed = sum(map(len, docs)) / _seconds(lambda: list(map(update, batches)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else KiB
    return {"speed": speed, "gigabytes": peak * (1 if sys.platform == "darwin" else 1024) / 1e9}


def matrix_limit(task: Task) -> dict[str, float]:
    """The words a second if training were only its linear layers, at a large product's speed."""
    config, pieces = AutoConfig.from_pretrained(task.encoder), 0
    tokenizer = AutoTokenizer.from_pretrained(task.encoder, add_prefix_space=True)
    for doc in task.docs:
        pieces += len(tokenizer([t.text for t in doc], is_split_into_words=True)["input_ids"])
    width, inner = config.hidden_size, config.intermediate_size
    weights = config.num_hidden_layers * (4 * width**2 + 2 * width * inner)
    kind = torch.bfloat16 if task.bf16 else torch.float32
    square = torch.randn(2048, 2048, dtype=kind, device=get_torch_default_device())
    rate = 2048**3 / min(_seconds(lambda: square @ square.T) for _ in range(15))
    per_word = 3 * weights * pieces / sum(map(len, task.docs))  # forward, and two products back
    return {"speed": rate / per_word, "gflops": 2 * rate / 1e9}


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    if get_torch_default_device().type == "cuda":
        torch.cuda.synchronize()
    return perf_counter() - start


def main(
    sentences: Path,
    encoder: str = "FacebookAI/roberta-base",
    batch_size: int = 32,
    steps: int = 8,
    rounds: int = 1,
    bf16: bool = True,
    with_stock: Annotated[bool, typer.Option("--stock/--no-stock")] = True,
    gpu_id: int = -1,
    output: Path | None = None,
    side: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    if gpu_id >= 0:
        set_gpu_allocator("pytorch")
        spacy.require_gpu(gpu_id)
    docs = list(data.read_docs(sentences, data.blank("en")))
    docs = draw(docs, encoder, batch_size, steps)
    task = Task(docs, encoder, bf16 and has_bf16(get_torch_default_device()))
    if side:
        print(json.dumps(measure(side, task, batch_size)))
        return
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in [*SIDES][: 2 + with_stock]}
    for name in [*runs] * rounds:
        command = [sys.executable, *sys.argv, "--side", name]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        runs[name].append(json.loads(printed.splitlines()[-1]))
    results = {name: {k: median(x[k] for x in xs) for k in xs[0]} for name, xs in runs.items()}
    results["matrix limit"] = matrix_limit(task)
    for name, result in results.items():
        ratio = results["spacy-lottery"]["speed"] / result["speed"]
        print(f"{name:14}{result['speed']:8.0f} words/s   ours is {ratio:.2f} times that")
    if output:
        settings = {"batch_size": batch_size, "steps": steps, "bf16": task.bf16}
        threads = torch.get_num_threads()
        data.write_json(output, settings | {"threads": threads, "rounds": runs} | results)


if __name__ == "__main__":
    typer.run(main)
