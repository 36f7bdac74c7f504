"""A trained pipeline in int8, on ONNX Runtime."""

from pathlib import Path
from typing import Any

from spacy.language import Language

from spacy_lottery.data import ReadOptions
from spacy_lottery.deployment.architectures import architecture
from spacy_lottery.deployment.comparing import Change, measure
from spacy_lottery.deployment.derivation import Derivation, Log
from spacy_lottery.deployment.quantising import quantise
from spacy_lottery.deployment.sample import SENTENCES
from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.onnx_encoder import OnnxEncoder
from spacy_lottery.pipeline.onnx_runtime import require_extra
from spacy_lottery.training.corpus import get_encoder
from spacy_lottery.training.sentences import split_sentences


def optimize(
    model: str | Path,
    output: str | Path,
    *,
    gold: str | Path | None = None,
    reading: ReadOptions | None = None,
    log: Log = print,
) -> Change:
    """Do what `spacy-lottery optimize` does, and return the speed and scores before and after."""
    require_extra()
    job = Derivation(model, output, gold, reading, log)
    encoder = get_encoder(job.nlp)
    if isinstance(encoder, OnnxEncoder):
        raise LotteryError(f"{model} is in int8 already")
    architecture(encoder.transformer.config)
    timed = [part.text for doc in job.gold for part in split_sentences(doc)] or SENTENCES
    log("Measuring the pipeline, and rounding its encoder to int8.")
    before = measure(job.nlp, timed, job.gold)
    to_int8(job.nlp)
    return job.write(job.nlp, "int8", before, timed, made_by="optimize", precision="int8")


def to_int8(nlp: Language) -> None:
    component: Any = nlp.get_pipe("transformer")
    old = component.model
    checkpoint = quantise(old, [nlp.make_doc(text) for text in SENTENCES])
    component.model = OnnxEncoder(old.attrs["name"], old.window)
    component.model.shim.checkpoint = checkpoint
