"""A smaller pipeline, trained to imitate a trained one on raw text."""

import math
from pathlib import Path
from typing import Any

from thinc.api import fix_random_seed

from spacy_lottery.data import ReadOptions
from spacy_lottery.deployment.architectures import architecture
from spacy_lottery.deployment.cnn import cnn_epochs, train_cnn
from spacy_lottery.deployment.comparing import Change, measure
from spacy_lottery.deployment.derivation import Derivation, Log
from spacy_lottery.deployment.lessons import Lessons
from spacy_lottery.deployment.optimize import to_int8
from spacy_lottery.deployment.student import student_epochs, train_student
from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.encoder import Encoder
from spacy_lottery.pipeline.onnx_encoder import OnnxEncoder
from spacy_lottery.pipeline.onnx_runtime import require_extra
from spacy_lottery.training.corpus import get_encoder
from spacy_lottery.training.memory import keep_few_kernels


def distill(
    model: str | Path,
    text: str | Path,
    output: str | Path,
    *,
    student: str = "transformer",
    layers: int | None = None,
    epochs: float | None = None,
    int8: bool | None = None,
    seed: int = 0,
    gold: str | Path | None = None,
    reading: ReadOptions | None = None,
    log: Log = print,
) -> Change:
    """Do what `spacy-lottery distill` does, and return the speed and scores before and after.

    int8: None rounds a transformer student if the extra is installed and its encoder allows it.
    """
    if student not in ("transformer", "cnn"):
        raise LotteryError(f"Unknown student {student!r}. Choose from: transformer, cnn")
    if student == "cnn" and (layers is not None or int8):
        raise LotteryError("--layers and --int8 are for the transformer student, not the cnn")
    if epochs is not None and not 0 < epochs < math.inf:
        raise LotteryError(f"--epochs must be positive, got {epochs}")
    keep_few_kernels()  # before the teacher multiplies anything
    job = Derivation(model, output, gold, reading, log, text)
    nlp = job.nlp
    if student == "transformer":
        layers = _layers(get_encoder(nlp), layers)
        int8 = _int8(get_encoder(nlp), int8, log)
    lessons = Lessons.read(text, nlp, job.gold, log)
    epochs = epochs or (cnn_epochs if student == "cnn" else student_epochs)(lessons)
    log(f"Distilling on {len(lessons.sentences):,} sentences, {lessons.words:,} words.")
    before = measure(nlp, lessons.sentences, job.gold)
    fix_random_seed(seed)
    batches = lessons.batches(epochs, seed)
    about = {"sentences": len(lessons.sentences), "epochs": round(epochs, 2), "seed": seed}
    facts: dict[str, Any] = {"made_by": "distill", "student": student, "distilled_on": about}
    if layers is None:
        nlp = train_cnn(nlp, lessons, batches, log)
    else:
        train_student(nlp, layers, lessons, batches, log)
        facts["student"] = f"{layers}-layer transformer"
    if int8:
        to_int8(nlp)
        facts["precision"] = "int8"
    return job.write(nlp, "small" if layers else "cnn", before, lessons.sentences, **facts)


def _layers(teacher: Encoder, wanted: int | None) -> int:
    if isinstance(teacher, OnnxEncoder):
        raise LotteryError(
            "A transformer student starts from its teacher's weights, and these are in int8. "
            "Distil the pipeline that this one was made from."
        )
    has = teacher.transformer.config.num_hidden_layers
    layers = has // 2 if wanted is None else wanted
    if not 0 < layers < has:
        raise LotteryError(
            f"--layers must be at least 1 and under the teacher's {has}, got {layers}"
        )
    return layers


def _int8(teacher: Encoder, wanted: bool | None, log: Log) -> bool:
    if wanted is False:
        return False
    try:
        require_extra()
        architecture(teacher.transformer.config)
    except LotteryError as error:
        if wanted:
            raise
        log(f"The student will stay on PyTorch. {error}")
        return False
    return True
