"""All that a stage needs in order to go on as if it had never stopped."""

import os
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from spacy.language import Language

from spacy_lottery import data
from spacy_lottery.errors import LotteryError
from spacy_lottery.training.corpus import get_encoder, get_ner
from spacy_lottery.training.feed import Feed

FILE, FORMAT = "checkpoint.pt", "spacy_lottery.checkpoint.v1"
_INTERVAL = "SPACY_LOTTERY_CHECKPOINT_SECONDS"


class Checkpoints:
    """Does nothing for a stage with parts of the user's own, whose state it cannot know."""

    def __init__(
        self, folder: Path, config: Mapping[str, Any], nlp: Language, feed: Any, optimizer: Any
    ) -> None:
        self._path, self._nlp, self._feed, self._optimizer = folder / FILE, nlp, feed, optimizer
        names = _registered([config["training"], config["corpora"]])
        self._usable = (
            all(name.startswith("spacy_lottery.") for name in names)
            and nlp.pipe_names == ["transformer", "lottery_ner"]
            and isinstance(feed, Feed)
            and hasattr(optimizer, "state_dict")
        )
        try:
            self._interval = float(os.environ.get(_INTERVAL, "120"))
        except ValueError:
            raise LotteryError(f"{_INTERVAL} must be a number of seconds") from None
        self._saved = self._start = monotonic()
        self.earlier = 0.0  # the seconds of work that the restored checkpoint holds

    def save_if_due(self) -> None:
        if not self._usable or monotonic() - self._saved < self._interval:
            return
        ner, shim = get_ner(self._nlp), get_encoder(self._nlp).shim
        state = {
            "format": FORMAT,
            "encoder": shim.state_dict(),
            "head": ner.head.state_dict(),
            "seconds": self.earlier + monotonic() - self._start,
            "losses": ner.losses,
            "optimizer": self._optimizer.state_dict(),
            "feed": self._feed.state_dict(),
            "random": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state(shim.device) if shim.device.type == "cuda" else None,
        }
        with data.replacing(self._path) as scratch:
            try:
                torch.save(state, scratch)
            except RuntimeError:
                raise LotteryError(f"Could not write {self._path}. Is the disk full?") from None
        self._saved = monotonic()

    def restore(self) -> int:
        """Return the number of steps that are done."""
        if not (self._usable and self._path.exists()):
            return 0
        ner, shim = get_ner(self._nlp), get_encoder(self._nlp).shim
        try:
            state = torch.load(self._path, shim.device, weights_only=True)
        except RuntimeError, EOFError, OSError, pickle.UnpicklingError:
            state = {}
        if state.get("format") != FORMAT:
            raise LotteryError(f"{self._path} is damaged. Delete it, and the stage starts over.")
        shim.load_state_dict(state["encoder"])
        ner.head.load_state_dict(state["head"])
        ner.losses, self.earlier = state["losses"], state["seconds"]
        self._optimizer.load_state_dict(state["optimizer"])
        self._feed.load_state_dict(self._nlp, state["feed"])
        torch.set_rng_state(state["random"].cpu())
        if state["cuda"] is not None and shim.device.type == "cuda":
            torch.cuda.set_rng_state(state["cuda"].cpu(), shim.device)
        print(f"Going on after step {self._feed.step}.", flush=True)
        return self._feed.step


def _registered(block: Any) -> Iterator[str]:
    """The names of the functions in a part of a config."""
    if isinstance(block, Mapping):
        yield from (name for key, name in block.items() if key.startswith("@"))
        block = list(block.values())
    for item in block if isinstance(block, list) else ():
        yield from _registered(item)
