"""A student that keeps its teacher's lower layers and its head.

It learns to give the head what the whole encoder gave it. That asks nothing of the head but its
scores, and the head's threshold and calibration keep their meaning.
"""

import re
from base64 import b64encode
from collections.abc import Sequence
from copy import deepcopy

import numpy
import torch
from spacy.language import Language
from torch import Tensor, nn
from transformers import AutoModel
from transformers.initialization import no_init_weights

from spacy_lottery.deployment.derivation import Log
from spacy_lottery.deployment.lessons import Lessons
from spacy_lottery.lottery.adam import build_adam
from spacy_lottery.pipeline.checkpoint import Checkpoint
from spacy_lottery.pipeline.heads.base import Head
from spacy_lottery.pipeline.shim import EncoderShim
from spacy_lottery.pipeline.windows import Windows
from spacy_lottery.training.budget import warmup_linear
from spacy_lottery.training.corpus import get_encoder, get_ner
from spacy_lottery.training.memory import keep_freed_memory
from spacy_lottery.training.methods.sharpening import divergence

_WORDS, _MOST_EPOCHS = 150_000, 4
_RATE = 2e-4
_VECTOR_WEIGHT = 0.2


def student_epochs(lessons: Lessons) -> float:
    return lessons.epochs(_WORDS, _MOST_EPOCHS)


def train_student(
    nlp: Language, layers: int, lessons: Lessons, batches: list[list[int]], log: Log
) -> None:
    """Replace the encoder of `nlp` by one with `layers` layers."""
    encoder, head = get_encoder(nlp), get_ner(nlp).head.eval().requires_grad_(False)
    checkpoint, student = _lower_layers(encoder.checkpoint, layers), EncoderShim()
    student.load(checkpoint)
    _prepare(checkpoint.model, frozen=layers // 2)
    optimizer = build_adam(warmup_linear(_RATE, len(batches) - 1))
    keep_freed_memory()
    taught: dict[int, Tensor] = {}  # the teacher's vectors, by sentence
    log("Training the student.")
    for batch in lessons.with_progress(batches, "Training"):
        windows = encoder.windower([nlp.make_doc(lessons.sentences[i]) for i in batch])
        if new := {i: doc for i, doc in zip(batch, windows, strict=True) if i not in taught}:
            found = _word_vectors(encoder.shim, [*new.values()], train=False, bf16=encoder.bf16)
            taught.update(zip(new, (x.half() for x in found), strict=True))
        targets = [taught[i].float() for i in batch]
        if lessons.words > _WORDS:  # too many to keep, and most often read only once
            taught.clear()
        vectors = torch.cat(_word_vectors(student, windows, train=True, bf16=encoder.bf16))
        imitation_loss(head, vectors, torch.cat(targets), list(map(len, targets))).backward()
        student.finish_update(optimizer)
        optimizer.step_schedules()
    encoder.shim.load(checkpoint)


def imitation_loss(head: Head, vectors: Tensor, target: Tensor, lengths: Sequence[int]) -> Tensor:
    """For each word, KL(teacher || student) over the head's classes, and the vectors' distance.

    The distance is a share of the target's variance, so its weight suits every encoder.
    """
    theirs, ours = (head(x, lengths).log_softmax(-1) for x in (target, vectors))
    distance = (vectors - target).square().mean() / target.var(0, correction=0).mean().clamp(1e-3)
    return divergence(theirs.exp(), ours).sum() / len(vectors) + _VECTOR_WEIGHT * distance


def _word_vectors(
    shim: EncoderShim, windows: list[Windows], *, train: bool, bf16: bool
) -> list[Tensor]:
    ids = torch.from_numpy(numpy.concatenate([doc.ids for doc in windows]))
    lengths = [length for doc in windows for length in doc.lengths]
    rows = shim.encode(ids, lengths, train=train, bf16=bf16).split([len(x.ids) for x in windows])
    return [x[doc.first[doc.widths > 0]] for x, doc in zip(rows, windows, strict=True)]


def _lower_layers(teacher: Checkpoint, layers: int) -> Checkpoint:
    config = deepcopy(teacher.model.config)
    config.num_hidden_layers = layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]
    with no_init_weights():
        model = AutoModel.from_config(config, dtype=torch.float32, attn_implementation=None)
    weights = teacher.model.state_dict()
    model.load_state_dict({name: weights[name] for name in model.state_dict()})
    text = config.to_json_string().encode()
    files = teacher.files | {"config.json": b64encode(text).decode()}
    return Checkpoint(model, teacher.tokenizer, files)


def _prepare(model: nn.Module, frozen: int) -> None:
    """Train only the upper layers, which is both quicker and more faithful, and without dropout."""
    for name, parameter in model.named_parameters():
        depth = re.search(r"\.(\d+)\.", name)
        parameter.requires_grad_(int(depth[1]) >= frozen if depth else "embeddings" not in name)
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
