"""A run's plan, with the time that each stage may take on this machine."""

from functools import cache
from time import perf_counter
from typing import Any, NamedTuple

import torch
from spacy.util import registry
from transformers import AutoConfig

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.checkpoint import stored_config
from spacy_lottery.pipeline.shim import has_bf16
from spacy_lottery.training.corpus import replay_size
from spacy_lottery.training.files import Sentences, open_sentences
from spacy_lottery.training.pipelines import pipeline_folder
from spacy_lottery.training.plan import Plan
from spacy_lottery.training.steps import Step, Train


class _Costs(NamedTuple):
    """In multiply-adds for each weight of the encoder's layers."""

    trained_word: float
    frozen_word: float
    read_word: float
    step: float
    loading: float


# Fitted to runs of roberta-base. bf16 speeds up only the products, so the rest costs more of them.
_COSTS = {
    torch.bfloat16: _Costs(5.8, 1.5, 2.0, 700, 30_000),
    torch.float32: _Costs(4.2, 1.3, 1.4, 200, 3_000),
}


def describe_plan(pending: list[Step], weights: int, on_cpu: bool) -> str:
    """A line for each stage. Times are for a CPU that has no other work."""
    stages = [step for step in pending if isinstance(step, Train)]
    unit = weights / multiply_adds_per_second()
    width, total, lines = max(len(step.name) for step in pending), 0.0, ["To be trained:"]
    for step in stages:
        steps, sentences, work = _work(step)
        total += work * unit
        time = f"  {_duration(work * unit)}" if on_cpu else ""
        lines.append(f"  {step.name:{width}}  {steps:6,} steps on {sentences:7,} sentences{time}")
    return "\n".join([*lines, f"That should take {_duration(total)}."] if on_cpu else lines)


def _work(step: Train) -> tuple[int, int, float]:
    config = step.config.interpolate()
    steps, reader = config["training"].get("max_steps", 0), config["corpora"]["train"]
    if isinstance(steps, dict):
        steps = registry.resolve({"steps": steps})["steps"]
    files = open_sentences(config["paths"]["train"])
    sentences = sum(file.count(reader.get("limit")) for file in files)
    length = sum(file.tokens for file in files) / sum(map(len, files))
    batch = min(reader.get("batch_size", 32), sentences)
    if reader.get("replay"):
        batch += replay_size(len(Sentences(reader["replay"])))
    refiner = reader.get("refiner") or {}
    models = refiner.get("teachers") or refiner.get("members")
    passes = len(models) if isinstance(models, list) else bool(refiner)
    frozen = (config["training"].get("before_update") or {}).get("frozen", 0.0)
    cost = _COSTS[_precision()]
    each_step = (1 - frozen) * (batch * length * cost.trained_word + cost.step)
    each_step += frozen * batch * length * cost.frozen_word
    work = (steps + 1) * each_step + passes * sentences * length * cost.read_word + cost.loading
    return steps + 1, sentences, work


def layer_weights(plan: Plan) -> int:
    """About how many the encoder has. This is also where one that cannot be had stops a run."""
    config: Any
    if plan.settings.backbone:
        config = stored_config(pipeline_folder(plan.settings.backbone) / "transformer" / "model")
    else:
        try:
            config = AutoConfig.from_pretrained(plan.encoder)
        except (OSError, ValueError) as error:
            raise LotteryError(
                f"The encoder {plan.encoder} is neither a model's folder nor a model that can be "
                "downloaded from Hugging Face. Check its name and the connection. "
                f"({str(error).splitlines()[0]})"
            ) from None
    return 12 * config.num_hidden_layers * config.hidden_size**2


@cache
def multiply_adds_per_second() -> float:
    kind = _precision()
    words, weights = torch.ones(256, 768, dtype=kind), torch.ones(3072, 768, dtype=kind)
    times = []
    for _ in range(20):  # the best of many short ones, which other work on the machine misses
        start = perf_counter()
        torch.nn.functional.linear(words, weights)
        times.append(perf_counter() - start)
    return len(words) * weights.numel() / min(times)


def _precision() -> torch.dtype:
    return torch.bfloat16 if has_bf16(torch.device("cpu")) else torch.float32


def _duration(seconds: float) -> str:
    if seconds < 45:
        return "under a minute"
    if seconds < 90 * 60:
        return f"about {round(seconds / 60)} min"
    return f"about {seconds / 3600:.1f} hours"
