"""An encoder on disk: one safetensors file, with its config and tokenizer in the metadata.

spacy-transformers' own format nests the weights in two layers of msgpack. Saving that takes five
copies of them, which was a training run's peak in memory.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import safetensors.torch
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights

from spacy_lottery.errors import LotteryError

FORMAT = "spacy_lottery.encoder.v1"
# In an encoder's config: it was trained with text in capitals recased, and must be run that way.
RECASE = "spacy_lottery_recase"


@dataclass
class Checkpoint:
    model: Any
    tokenizer: Any
    files: dict[str, str]  # config.json and the tokenizer's files, in base64

    @classmethod
    def from_pretrained(cls, name: str) -> Checkpoint:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModel.from_pretrained(name, dtype=torch.float32)
        model.config.update({RECASE: True})
        with TemporaryDirectory() as folder:
            model.config.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            paths = filter(Path.is_file, Path(folder).iterdir())
            return cls(
                model, tokenizer, {p.name: b64encode(p.read_bytes()).decode() for p in paths}
            )

    @classmethod
    def from_bytes(cls, data: bytes) -> Checkpoint:
        with _refusing_damage():
            weights = safetensors.torch.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            files = json.loads(header["__metadata__"][FORMAT])
        config, tokenizer = unpack(files)
        with no_init_weights():  # they are overwritten at once
            model = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        model.load_state_dict(weights)
        return cls(model, tokenizer, files)

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(self.model.state_dict(), self._metadata())

    def to_disk(self, path: Path) -> None:
        path.touch()
        mode = path.stat().st_mode  # safetensors would leave the file readable by its owner alone
        try:
            safetensors.torch.save_file(self.model.state_dict(), path, self._metadata())
        except safetensors.SafetensorError as error:
            raise LotteryError(f"Could not write {path}: {error}") from None
        path.chmod(mode)

    def _metadata(self) -> dict[str, str]:
        # One entry, since safetensors writes several in any order.
        return {FORMAT: json.dumps(self.files, sort_keys=True)}


def unpack(files: dict[str, str]) -> tuple[Any, Any]:
    """The config and the tokenizer of a checkpoint's `files`."""
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, Path(name).name).write_bytes(b64decode(content))
        return (
            AutoConfig.from_pretrained(folder, trust_remote_code=False),
            AutoTokenizer.from_pretrained(folder, trust_remote_code=False),
        )


def stored_config(path: Path) -> Any:
    """The config of the encoder's file at `path`, without reading its weights."""
    with _refusing_damage(), safetensors.safe_open(path, "pt") as file:
        return unpack(json.loads((file.metadata() or {})[FORMAT]))[0]


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except safetensors.SafetensorError, KeyError:
        raise LotteryError(f"The encoder's file is damaged, or not in {FORMAT} format") from None
