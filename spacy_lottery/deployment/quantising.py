"""From a trained encoder to an int8 one."""

from collections.abc import Sequence
from typing import Any

import numpy
import torch
from spacy.tokens import Doc
from torch import Tensor, nn

from spacy_lottery.deployment.architectures import architecture
from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.encoder import Encoder
from spacy_lottery.pipeline.onnx_encoder import OnnxCheckpoint

_MIN_COSINE = 0.9  # rounding leaves 0.99 or more; a graph that is not the model's, far less


@torch.no_grad()
def quantise(encoder: Encoder, docs: Sequence[Doc]) -> OnnxCheckpoint:
    """A few `docs` show which of the layers' inputs are outsized. Any text shows the same ones."""
    from spacy_lottery.deployment.graph import Graph  # needs the extra

    model, first_position = encoder.transformer, encoder.shim.first_position
    build = architecture(model.config)
    windows = encoder.windower(docs)
    ids = numpy.concatenate([doc.ids for doc in windows])
    lengths = [length for doc in windows for length in doc.lengths]
    sizes: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, inputs: tuple[Any, ...]) -> None:
        sizes[layer] = inputs[0].flatten(0, -2).square().mean(0).sqrt()

    hooks = [
        x.register_forward_pre_hook(record) for x in model.modules() if isinstance(x, nn.Linear)
    ]
    expected = encoder.shim.encode(torch.from_numpy(ids), lengths, train=False, bf16=False)
    for hook in hooks:
        hook.remove()
    graph = Graph(sizes)
    output = build(graph, model, first_position)
    checkpoint = OnnxCheckpoint(graph.to_bytes(output), encoder.checkpoint.files, first_position)
    found = torch.from_numpy(checkpoint.run(ids, lengths, 1))
    cosine = float(torch.cosine_similarity(found, expected.cpu()).mean())
    if not cosine >= _MIN_COSINE:
        raise LotteryError(
            f"This encoder does not survive int8: its vectors keep a cosine of only {cosine:.2f} "
            "with the trained ones. Use the pipeline as it is."
        )
    return checkpoint
