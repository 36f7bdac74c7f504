"""What `spacy train` does around spaCy's loop, with checkpoints and with one save at the end."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop
from spacy.training.initialize import init_nlp
from spacy.util import registry, resolve_dot_names
from thinc.api import Config, fix_random_seed
from torch.distributed import ProcessGroup

from spacy_lottery.environment import sharing
from spacy_lottery.pipeline.sharing import copy_from_first
from spacy_lottery.training.checkpoints import Checkpoints
from spacy_lottery.training.corpus import get_ner
from spacy_lottery.training.pipelines import save_pipeline
from spacy_lottery.training.team import team, tell


class Stage(NamedTuple):
    """What rank 0 tells the other processes, for them to train it too."""

    config: Config
    folder: Path


def train_stage(config: Config, folder: Path, gpu_id: int) -> dict[str, Any]:
    """Train, or go on from the checkpoint in `folder`. Write its `model`.

    Return each step's loss, and the seconds that earlier attempts spent up to the checkpoint.
    The last step is the result. "Best" could only be that, or the untrained first step.
    Of several processes, only rank 0 logs and writes.
    """
    group = team.get()
    if group is not None and group.rank() == 0:
        tell(Stage(config, folder))
    nlp = init_nlp(config, use_gpu=gpu_id)
    strings, filled = list(nlp.vocab.strings), nlp.config.interpolate()
    if filled["training"]["seed"] is not None:
        fix_random_seed(filled["training"]["seed"])
    T: Any = registry.resolve(filled["training"], schema=ConfigSchemaTraining)
    reader, dev = resolve_dot_names(filled, [T["train_corpus"], T["dev_corpus"]])
    optimizer, last = T["optimizer"], T["max_steps"]
    checkpoints = Checkpoints(folder, config, nlp, reader, optimizer)
    done = checkpoints.restore()
    steps = loop.train_while_improving(
        nlp,
        optimizer,
        loop.create_train_batches(nlp, reader, T["batcher"], T["max_epochs"]),
        loop.create_evaluation_callback(nlp, dev, T["score_weights"]),
        dropout=T["dropout"],
        accumulate_gradient=T["accumulate_gradient"],
        patience=T["patience"],
        max_steps=last - done,
        eval_frequency=min(T["eval_frequency"], last - done) if done else T["eval_frequency"],
        exclude=T["frozen_components"],
        annotating_components=T["annotating_components"],
        before_update=T["before_update"],
    )
    if group is not None:
        steps = _shared(steps, nlp, group)
        if group.rank():
            for _ in steps:
                pass
            return {}
    log_step, close_log = T["logger"](nlp, sys.stdout, sys.stderr)
    try:
        for done, (_, info, is_best) in enumerate(steps, done + 1):  # noqa: B020
            if is_best is not None:
                loop.update_meta(T, nlp, info)
            log_step(None if is_best is None else info)
            if done < last:  # spaCy would take a `max_steps` of 0 for no limit
                checkpoints.save_if_due()
    finally:
        close_log()
    with nlp.use_params(optimizer.averages):
        result = loop.create_before_to_disk_callback(T["before_to_disk"])(nlp)
        save_pipeline(result, folder / "model", strings)
    return {"losses": [round(x, 5) for x in get_ner(nlp).losses], "seconds": checkpoints.earlier}


def _shared(steps: Iterator[Any], nlp: Language, group: ProcessGroup) -> Iterator[Any]:
    """Share the steps, with their refining and scoring, but not what rank 0 does between them."""
    while True:
        with sharing(group):
            step = next(steps, None)
        if step is None:
            return
        # All work out the same update for the head, but unlike machines may round it differently.
        copy_from_first(group, get_ner(nlp).head.state_dict().values())
        yield step
