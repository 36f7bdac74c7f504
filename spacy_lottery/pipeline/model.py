"""The Thinc model of `lottery_ner`: token vectors, then a PyTorch head over the words."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
import safetensors.torch
import srsly
import torch
from spacy.tokens import Doc
from thinc.api import Model, Optimizer, Shim, get_torch_default_device, torch2xp, xp2torch
from torch import Tensor

from spacy_lottery.pipeline.gold import word_mask
from spacy_lottery.pipeline.heads.base import Head, HeadFactory
from spacy_lottery.pipeline.shim import step

HEAD_PREFIX = "head."  # of the head's parameter names, by which an optimizer knows them


class Scores(NamedTuple):
    """A head's output for the words of several documents, joined end to end."""

    values: Tensor
    lengths: list[int]


class HeadShim(Shim):
    """Holds the head, which can be built only once its width and its types are known."""

    def __init__(self, factory: HeadFactory) -> None:
        super().__init__(None)
        self._factory = factory

    @property
    def head(self) -> Head:
        if self._model is None:
            raise ValueError("lottery_ner is not initialised: train it, or load a trained one")
        return self._model

    def build(self, width: int, n_types: int) -> None:
        self.cfg = {"width": width, "n_types": n_types}
        self._model = self._factory(width, n_types).to(get_torch_default_device())

    def finish_update(self, optimizer: Optimizer) -> None:
        for name, parameter in self.head.named_parameters():
            gradient, parameter.grad = parameter.grad, None
            if gradient is not None:
                step(optimizer, (self.id, HEAD_PREFIX + name), parameter.data, gradient)

    def to_bytes(self) -> bytes:
        state = self._model.state_dict() if self.cfg else {}
        # Copies, because cuDNN keeps an LSTM's weights in one buffer, which safetensors refuses.
        weights = safetensors.torch.save({name: x.cpu().clone() for name, x in state.items()})
        return srsly.msgpack_dumps({"cfg": self.cfg, "weights": weights})

    def from_bytes(self, data: bytes) -> HeadShim:
        message: Any = srsly.msgpack_loads(data)
        if message["cfg"]:
            self.build(**message["cfg"])
            self.head.load_state_dict(safetensors.torch.load(message["weights"]))
        return self


def build_model(tok2vec: Model, head: HeadFactory) -> Model:
    return Model(
        "lottery_ner",
        _forward,
        init=_init,
        layers=[tok2vec],
        refs={"tok2vec": tok2vec},
        shims=[HeadShim(head)],
        dims={"nO": None},
    )


def _init(model: Any, X: object = None, Y: object = None) -> None:
    tok2vec = model.get_ref("tok2vec").initialize(X=X)
    model.shims[0].build(tok2vec.get_dim("nO"), model.get_dim("nO"))


def _forward(model: Any, docs: list[Doc], is_train: bool) -> tuple[Scores, Callable]:
    vectors, backprop_vectors = model.get_ref("tok2vec")(docs, is_train)
    masks = [word_mask(doc) for doc in docs]
    lengths = [int(mask.sum()) for mask in masks]
    head = model.shims[0].head.train(is_train)
    with torch.set_grad_enabled(is_train):
        tokens = xp2torch(model.ops.xp.concatenate(vectors), requires_grad=is_train)
        scores = head(tokens[torch.from_numpy(numpy.concatenate(masks))], lengths)

    def backprop(d_scores: Tensor) -> Any:
        scores.backward(d_scores)
        assert tokens.grad is not None
        return backprop_vectors([torch2xp(x) for x in tokens.grad.split([len(d) for d in docs])])

    return Scores(scores, lengths), backprop
