"""The operations of an int8 encoder, as ONNX nodes over (pieces, width) rows.

Each row is quantised by its own range, and attention runs on one window at a time. No value then
depends on what else is in the batch, and nothing is padded.
"""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy
import onnx
import torch
from torch import Tensor, nn

_FUSED = "com.microsoft"
_INPUTS = {"ids": "pieces", "positions": "pieces", "lengths": "windows"}
_GELU_FLOOR = 0.17  # no output of GELU is below minus this
_GELU_ZERO = 24  # so few of the 256 levels need to be negative

Value = str | Tensor | numpy.ndarray | numpy.generic  # a node's output, or a constant


class Graph:
    """Each method adds nodes, and returns the name of their result.

    sizes: for each linear layer, the root mean square of each of its inputs on some text.
    """

    def __init__(self, sizes: Mapping[nn.Module, Tensor]) -> None:
        self.sizes = sizes
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._names = map("v{}".format, count())
        self._zeros = {  # the level that stands for 0, once for each row
            zero: self.op("Expand", numpy.uint8(zero), self.op("Shape", "ids"))
            for zero in (128, _GELU_ZERO)
        }

    def op(self, kind: str, *inputs: Value, outputs: int = 1, **attributes: Any) -> Any:
        names = [next(self._names) for _ in range(outputs)]
        sources = list(map(self._name, inputs))
        self._nodes.append(onnx.helper.make_node(kind, sources, names, **attributes))
        return names if outputs > 1 else names[0]

    def embed(self, table: nn.Embedding) -> str:
        levels, steps = _quantise(table.weight)
        rows = self.op("Cast", self.op("Gather", levels, "ids"), to=onnx.TensorProto.FLOAT)
        return self.op("Mul", rows, self.op("Gather", steps, "ids"))

    def linear(self, x: str, *layers: nn.Linear, after_gelu: bool = False) -> str:
        """The outputs of `layers`, side by side."""
        weights, last = torch.cat([layer.weight for layer in layers]), numpy.array([1])
        if after_gelu:
            zero, peaks = _GELU_ZERO, self.op("ReduceMax", x, last, keepdims=0)
            peaks = self.op("Max", peaks, numpy.float32(_GELU_FLOOR * (255 - zero) / zero))
        else:
            # A few inputs are always far larger than the rest, and would take all the levels.
            # They share that burden with their weights (SmoothQuant: Xiao et al., ICML 2023).
            sizes = self.sizes[layers[0]]
            shares = (sizes / sizes.median().clamp(min=1e-9)).clamp(min=1).sqrt()
            x, weights = self.op("Mul", x, 1 / shares), weights * shares
            zero, peaks = 128, self.op("ReduceMax", self.op("Abs", x), last, keepdims=0)
        row_steps = self.op("Div", peaks, numpy.float32(255 - zero))
        rows = self.op("QuantizeLinear", x, row_steps, self._zeros[zero], axis=0)
        levels, steps = _quantise(weights)
        scales = self.op("Unsqueeze", row_steps, last), steps[:, 0]
        y = self.op(
            "MatMulIntegerToFloat", rows, levels.T, *scales, numpy.uint8(zero), domain=_FUSED
        )
        return y if layers[0].bias is None else self.op("Add", y, _bias(*layers))

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain=_FUSED)

    def norm(self, x: str, norm: nn.LayerNorm | nn.Identity) -> str:
        if isinstance(norm, nn.Identity):
            return x
        return self.op("LayerNormalization", x, norm.weight, _bias(norm), epsilon=norm.eps)

    def rotate(self, x: str, heads: int, cosines: str, sines: str) -> str:
        """Rotary position embedding, given the angles of each row."""
        rows = self.op("Unsqueeze", x, numpy.array([0]))
        inputs = rows, numpy.array([0]), cosines, sines  # row i takes the angles of position 0 + i
        turned = self.op("RotaryEmbedding", *inputs, num_heads=heads, domain=_FUSED)
        return self.op("Squeeze", turned, numpy.array([0]))

    def attend(self, qkv: str, heads: int, reach: int | None = None) -> str:
        """Attention within each window, over rows that hold query, key and value side by side.

        With a `reach`, a piece sees only those that are less than that far away.
        """
        start, name = len(self._nodes), next(self._names)
        parts = self.op("Split", name, outputs=3, axis=2, num_outputs=3)
        if reach is not None:
            size = self.op("Squeeze", self.op("Shape", name, start=1, end=2))
            places = self.op("Range", numpy.int64(0), size, numpy.int64(1))
            column = self.op("Unsqueeze", places, numpy.array([0, 1, 3]))
            near = self.op(
                "Less", self.op("Abs", self.op("Sub", column, places)), numpy.int64(reach)
            )
            parts += ["", "", self.op("Where", near, numpy.float32(0), numpy.float32(-1e9))]
        result = self.op("MultiHeadAttention", *parts, num_heads=heads, domain=_FUSED)
        body = onnx.helper.make_graph(self._nodes[start:], name, [_floats(name)], [_floats(result)])
        del self._nodes[start:]
        batch = self.op("Unsqueeze", qkv, numpy.array([0]))
        windows = self.op("SplitToSequence", batch, "lengths", axis=1)
        joined = self.op("ConcatFromSequence", self.op("SequenceMap", windows, body=body), axis=1)
        return self.op("Squeeze", joined, numpy.array([0]))

    def to_bytes(self, output: str) -> bytes:
        helper, integers = onnx.helper, onnx.TensorProto.INT64
        inputs = [helper.make_tensor_value_info(x, integers, [n]) for x, n in _INPUTS.items()]
        graph = helper.make_graph(self._nodes, "main", inputs, [_floats(output)], self._constants)
        # Fixed, so that a newer onnx writes nothing that an older runtime would refuse.
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array = value.numpy(force=True) if isinstance(value, Tensor) else numpy.asarray(value)
        self._constants.append(onnx.numpy_helper.from_array(array, next(self._names)))
        return self._constants[-1].name


def _quantise(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Levels in int8, and for each row the step between them."""
    steps = weights.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
    return (weights / steps).round_().to(torch.int8), steps


def _bias(*layers: Any) -> Tensor:
    return torch.cat([torch.zeros(len(x.weight)) if x.bias is None else x.bias for x in layers])


def _floats(name: str) -> Any:
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
