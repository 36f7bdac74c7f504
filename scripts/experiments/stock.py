"""spaCy's own transformer and `ner`, trained as its quickstart has it."""

from pathlib import Path
from time import perf_counter
from typing import Any

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train

from spacy_lottery import data
from spacy_lottery.evaluation.scores import score_pipeline

# The config's 20,000 steps would take days on a CPU. Only the warm-up is shortened to match: a rate
# that also fell to 0 this soon would leave the model half trained.
STEPS = 150


def train_stock(
    files: dict[str, str], mixed: bool, seed: int, folder: Path, gpu_id: int
) -> dict[str, Any]:
    """spaCy requires a dev set, and keeps the step that does best on it."""
    blank = data.blank("en")
    roles = ["clean", "weak"] if mixed else ["clean"]
    docs = [doc for role in roles for doc in data.read_docs(Path(files[role]), blank)]
    data.write_docs(docs, folder / "train.spacy")
    config = init_config(lang="en", pipeline=["ner"], optimize="accuracy", gpu=True, silent=True)
    config.to_disk(folder / "config.cfg")
    overrides = {
        "paths.train": str(folder / "train.spacy"),
        "paths.dev": files["valid"],
        "system.seed": seed,
        "training.max_steps": STEPS,
        "training.eval_frequency": STEPS // 5,
        "training.optimizer.learn_rate.warmup_steps": STEPS // 10,
    }
    start = perf_counter()
    train(folder / "config.cfg", folder, use_gpu=gpu_id, overrides=overrides)
    seconds = {"train": round(perf_counter() - start, 1)}
    nlp = spacy.load(folder / "model-best")
    scores = score_pipeline(nlp, data.read_docs(Path(files["test"]), nlp))
    return {"scores": scores, "seconds": seconds}
