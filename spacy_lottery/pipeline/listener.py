"""The layer through which the head listens to the `transformer` component."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy
from spacy.tokens import Doc
from spacy_transformers.layers import TransformerListener
from spacy_transformers.pipeline_component import DOC_EXT_ATTR
from thinc.api import Model
from transformers.utils.generic import ModelOutput

_NO_TRANSFORMER = "lottery_ner needs the `transformer` component to run before it"
_TENSORS: Any = ("._.", DOC_EXT_ATTR, None, None)  # where spaCy stores `doc._.trf_data`


class TensorCleaner:
    """Lets a component drop `doc._.trf_data`, unless a later component listens to it too.

    That one would go on with zeros. Only a `spacy.ty.ListenedToComponent` is shown the components
    after it, however the pipeline was put together, so this is one to which nothing listens.
    """

    model: Model
    listeners: tuple[Model, ...] = ()
    listening_components: tuple[str, ...] = ()
    listener_map: Mapping[str, Sequence[Model]] = MappingProxyType({})
    # Never unset: spaCy does not show a disabled component again when it is enabled.
    _read_later = False

    def add_listener(self, listener: Model, component_name: str) -> None:
        raise ValueError("Nothing can listen to lottery_ner. Listen to `transformer`.")

    def remove_listener(self, listener: Model, component_name: str) -> bool:
        return False

    def find_listeners(self, component: object) -> None:
        self._read_later = self._read_later or _listens(component)

    def drop_tensors(self, docs: Iterable[Doc]) -> None:
        if not self._read_later and _listens(self):
            for doc in docs:
                doc.user_data.pop(_TENSORS, None)


def _listens(component: object) -> bool:
    model = getattr(component, "model", None)
    nodes = model.walk() if isinstance(model, Model) else ()
    return any(isinstance(node, TransformerListener) for node in nodes)


def build_listener(upstream: str = "*") -> Model:
    """Represent each token by its first wordpiece, and a token that has none by zeros."""
    return Model(
        "first_piece",
        _forward,
        init=_init,
        layers=[TransformerListener(upstream)],
        dims={"nO": None},
    )


def _init(model: Model, X: object = None, Y: object = None) -> None:
    if not model.layers[0].has_dim("nO"):
        raise ValueError(_NO_TRANSFORMER)
    model.set_dim("nO", model.layers[0].get_dim("nO"))


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Any], Callable]:
    # spacy-transformers' listener would go on with zeros, and find no entity without a word of why.
    if not is_train and any(len(doc) and doc._.trf_data is None for doc in docs):
        raise ValueError(_NO_TRANSFORMER)
    datas, backprop_listener = model.layers[0](docs, is_train)
    width, ops = model.get_dim("nO"), model.ops
    vectors: list[Any] = []
    picks = []
    for doc, data in zip(docs, datas, strict=True):
        widths = ops.to_numpy(data.align.lengths)[: len(doc)]
        tokens = numpy.flatnonzero(widths)
        pieces = ops.to_numpy(data.align.dataXd)[(widths.cumsum() - widths)[tokens]]
        picks.append((tokens, pieces))
        vectors.append(ops.alloc2f(len(doc), width))
        if len(tokens):
            vectors[-1][tokens] = data.tensors[0].reshape(-1, width)[pieces]

    def backprop(d_vectors: list[Any]) -> Any:
        d_datas = []
        for data, (tokens, pieces), d_vector in zip(datas, picks, d_vectors, strict=True):
            if data.tensors:
                d_hidden = ops.xp.zeros_like(data.tensors[0])
                ops.scatter_add(
                    d_hidden.reshape(-1, width), ops.asarray1i(pieces), d_vector[tokens]
                )
                d_datas.append(replace(data, model_output=ModelOutput(last_hidden_state=d_hidden)))
        return backprop_listener(d_datas)

    return vectors, backprop
