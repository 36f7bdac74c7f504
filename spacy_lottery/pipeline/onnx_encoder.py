"""The model of the `transformer` component in an int8 pipeline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import srsly
import torch
from thinc.api import Model, Shim, get_torch_default_device
from torch import Tensor

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.checkpoint import unpack
from spacy_lottery.pipeline.encoder import Encoder
from spacy_lottery.pipeline.onnx_runtime import Runner, require_extra

ARCHITECTURE = "spacy_lottery.OnnxEncoder.v1"
FORMAT = "spacy_lottery.onnx_encoder.v1"
NO_TRAINING = (
    "An int8 pipeline cannot be trained. Train the pipeline that it was made from, "
    "then run `spacy-lottery optimize` again."
)


class OnnxCheckpoint:
    """A graph, in the place of a `Checkpoint`'s model, with the same config and tokenizer files."""

    def __init__(self, graph: bytes, files: dict[str, str], first_position: int) -> None:
        self.run, self.files, self.first_position = Runner(graph), files, first_position
        self.config, self.tokenizer = unpack(files)

    @property
    def model(self) -> OnnxCheckpoint:
        """What the encoder asks of a model, apart from running it, is its `config`."""
        return self

    @classmethod
    def from_bytes(cls, data: bytes) -> OnnxCheckpoint:
        try:
            message: Any = srsly.msgpack_loads(data)
            return cls(**message[FORMAT])
        except ValueError, KeyError, TypeError:
            raise LotteryError(
                f"The encoder's file is damaged, or not in {FORMAT} format"
            ) from None

    def to_bytes(self) -> bytes:
        parts = {"graph": self.run.graph, "files": self.files}
        return srsly.msgpack_dumps({FORMAT: parts | {"first_position": self.first_position}})

    def to_disk(self, path: Path) -> None:
        path.write_bytes(self.to_bytes())


class OnnxShim(Shim):
    """Stands in for `EncoderShim`. It runs on the CPU, on as many threads as PyTorch is set to."""

    def __init__(self) -> None:
        super().__init__(None)
        self.checkpoint: Any = None

    @property
    def device(self) -> torch.device:
        return get_torch_default_device()

    @property
    def first_position(self) -> int:
        return self.checkpoint.first_position

    def encode(self, ids: Tensor, lengths: Sequence[int], *, train: bool, bf16: bool) -> Tensor:
        if train:
            raise LotteryError(NO_TRAINING)
        hidden = self.checkpoint.run(ids.numpy(), lengths, torch.get_num_threads())
        return torch.from_numpy(hidden).to(self.device)

    def to_bytes(self) -> bytes:
        return self.checkpoint.to_bytes() if self.checkpoint else b""

    def from_bytes(self, data: bytes) -> OnnxShim:
        if data:
            self.checkpoint = OnnxCheckpoint.from_bytes(data)
        return self

    def finish_update(self, optimizer: object) -> None:
        """A frozen encoder has no gradient, and any other was refused on its way forward."""


class OnnxEncoder(Encoder):
    """An encoder that `spacy-lottery optimize` made. `name` is the checkpoint it descends from."""

    def __init__(self, name: str, window: int) -> None:
        require_extra()
        super().__init__(name, window, bf16=False)
        shim: Any = OnnxShim()
        self.shim = self.shims[0] = shim
        self.init = _init


def build_onnx_encoder(name: str, window: int = 192) -> Model:
    return OnnxEncoder(name, window)


def _init(model: Encoder, X: object = None, Y: object = None) -> None:
    if model.shim.checkpoint is None:
        raise LotteryError(NO_TRAINING)
