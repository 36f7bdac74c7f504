"""The model of the `transformer` component."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy
import torch
from spacy.tokens import Doc
from spacy_transformers.data_classes import FullTransformerBatch, TransformerData, WordpieceBatch
from thinc.api import Model, Ragged, torch2xp, xp2torch
from transformers.utils.generic import ModelOutput

from spacy_lottery.environment import sharers
from spacy_lottery.pipeline.batching import parts
from spacy_lottery.pipeline.checkpoint import RECASE, Checkpoint
from spacy_lottery.pipeline.sharing import Share
from spacy_lottery.pipeline.shim import EncoderShim
from spacy_lottery.pipeline.windows import Windower, Windows

_PASS_PIECES = 2048  # of one prediction pass: this bounds its memory, and larger is no faster


class Encoder(Model):
    """A Hugging Face encoder for spacy-transformers' `transformer` component.

    name: a model on the Hugging Face hub, or a folder.
    window: the most wordpieces that are read together, special tokens included.
    bf16: multiply in bf16 where the hardware can. Weights stay in fp32.
    """

    def __init__(self, name: str, window: int, bf16: bool) -> None:
        if window < 16:
            raise ValueError(f"window must be at least 16 wordpieces, got {window}")
        self.window, self.bf16 = window, bf16
        self.shim = EncoderShim()
        self.pid = os.getpid()
        self._windower: Windower | None = None
        super().__init__(
            "transformer",
            _forward,
            init=_init,
            shims=[self.shim],
            dims={"nO": None},
            attrs={"name": name},
        )

    @property
    def checkpoint(self) -> Checkpoint:
        if self.shim.checkpoint is None:
            raise ValueError("The transformer is not initialised: train it, or load a trained one")
        return self.shim.checkpoint

    @property
    def transformer(self) -> Any:
        return self.checkpoint.model

    @property
    def tokenizer(self) -> Any:
        return self.checkpoint.tokenizer

    @property
    def windower(self) -> Windower:
        # Loading replaces the tokenizer, perhaps by another encoder's.
        if self._windower is None or self._windower.tokenizer is not self.tokenizer:
            positions = getattr(self.transformer.config, "max_position_embeddings", None)
            limit = positions - self.shim.first_position if positions else self.window
            recase = getattr(self.transformer.config, RECASE, False)
            self._windower = Windower(self.tokenizer, min(self.window, limit), recase)
        return self._windower

    def to_bytes(self) -> bytes:
        return self.shim.to_bytes()

    def to_disk(self, path: Path | str) -> None:
        if self.shim.checkpoint:
            self.checkpoint.to_disk(Path(path))
        else:
            super().to_disk(path)

    def from_bytes(self, bytes_data: bytes) -> Model:
        if self.shim.from_bytes(bytes_data).checkpoint:
            self.set_dim("nO", self.transformer.config.hidden_size, force=True)
        return self


def build_encoder(name: str, window: int = 192, bf16: bool = True) -> Model:
    return Encoder(name, window, bf16)


def _init(model: Encoder, X: object = None, Y: object = None) -> None:
    if model.shim.checkpoint is None:
        model.shim.load(Checkpoint.from_pretrained(model.attrs["name"]))
        model.set_dim("nO", model.transformer.config.hidden_size)


class _Batch(FullTransformerBatch):
    """Holds each document as one row of joined windows, so that none is padded."""

    def unsplit_by_doc(self, arrays: list[list[Any]]) -> Any:
        return torch.cat([xp2torch(tensors[0])[0] for tensors in arrays])


def _forward(model: Encoder, docs: list[Doc], is_train: bool) -> tuple[_Batch, Callable]:
    if model.pid != os.getpid():
        # A worker of `n_process`. After a fork OpenMP would wait for ever for the parent's
        # threads, and in any case the workers share the cores.
        torch.set_num_threads(1)
        model.pid = os.getpid()
    windows = model.windower(docs)
    ids = torch.from_numpy(numpy.concatenate([doc.ids for doc in windows]))
    lengths = [length for doc in windows for length in doc.lengths]
    group = sharers.get()
    share = Share(group, ids, lengths) if group is not None and lengths else None
    if share:
        with share.own_dropout(model.shim.device) if is_train else nullcontext():
            own = _encode(model, share.ids, share.lengths, is_train)
        hidden = share.gather(own)
    else:
        hidden = _encode(model, ids, lengths, is_train)
    rows = hidden.detach().split([len(doc.ids) for doc in windows])
    data = [_doc_data(model, doc, row) for doc, row in zip(windows, rows, strict=True)]

    def backprop(d_hidden: torch.Tensor) -> list[Doc]:
        if share and is_train:
            share.backward(model.transformer, own, d_hidden)
        elif hidden.requires_grad:
            hidden.backward(d_hidden)
        return docs

    return replace(_Batch.empty(0), cached_doc_data=data), backprop  # type: ignore[return-value]


def _encode(model: Encoder, ids: torch.Tensor, lengths: list[int], is_train: bool) -> torch.Tensor:
    if is_train and lengths:
        return model.shim.encode(ids, lengths, train=True, bf16=model.bf16)
    hidden = torch.empty(len(ids), model.get_dim("nO"), device=model.shim.device)
    pieces = slice(0, 0)
    for sizes in parts(lengths, int, _PASS_PIECES):
        pieces = slice(pieces.stop, pieces.stop + sum(sizes))
        hidden[pieces] = model.shim.encode(ids[pieces], sizes, train=False, bf16=model.bf16)
    return hidden


def _doc_data(model: Encoder, doc: Windows, hidden: torch.Tensor) -> TransformerData:
    wordpieces = WordpieceBatch(
        strings=[model.tokenizer.convert_ids_to_tokens(doc.ids.tolist())],
        input_ids=doc.ids[None],  # type: ignore[arg-type]
        attention_mask=numpy.ones((1, len(doc.ids)), dtype="f"),  # type: ignore[arg-type]
        lengths=[len(doc.ids)],
        token_type_ids=None,
    )
    before = doc.widths.cumsum() - doc.widths
    pieces = (doc.first - before).repeat(doc.widths) + numpy.arange(doc.widths.sum())
    align = Ragged(pieces.astype("i"), doc.widths)  # type: ignore[arg-type]
    return TransformerData(wordpieces, ModelOutput(last_hidden_state=torch2xp(hidden[None])), align)
