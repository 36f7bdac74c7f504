"""Running and updating a Hugging Face encoder from Thinc, with no arithmetic on padding."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from thinc.api import Optimizer, PyTorchShim, get_torch_default_device, torch2xp
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from spacy_lottery.pipeline import attention
from spacy_lottery.pipeline.checkpoint import Checkpoint
from spacy_lottery.pipeline.dropout import PooledDropout

# The model types whose joined pass is tested against their plain one. Others run in buckets.
PACKED_TYPES = (
    "bert",
    "camembert",
    "distilbert",
    "electra",
    "modernbert",
    "roberta",
    "xlm-roberta",
)
# All but cuDNN's, which builds a plan for each new shape. Nearly every batch has one.
_CUDA_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies bf16 itself. Emulating it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type == "cpu":
        return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return False


class _CachingLinear(nn.Linear):
    """Keeps its bf16 weights while it is not learning. Autocast would cast them on every call."""

    cast: Tensor | None = None

    def forward(self, input: Tensor) -> Tensor:
        learning = torch.is_grad_enabled() and (self.weight.requires_grad or input.requires_grad)
        if learning or not torch.is_autocast_enabled(input.device.type):
            return super().forward(input)
        if self.cast is None or self.cast.device != input.device:
            self.cast = self.weight.to(torch.bfloat16)
            if input.is_cpu:  # oneDNN would rearrange the weights for each product
                self.cast = torch.ops.mkldnn._reorder_linear_weight(self.cast)
        if not input.is_cpu:
            return nn.functional.linear(input, self.cast, self.bias)
        bias = None if self.bias is None else self.bias.bfloat16()
        return torch.ops.mkldnn._linear_pointwise(input.bfloat16(), self.cast, bias, "none", [], "")

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"cast": None}  # oneDNN's tensors cannot be copied or pickled


_FASTER: dict[type, type] = {nn.Linear: _CachingLinear, nn.Dropout: PooledDropout}


class EncoderShim(PyTorchShim):
    """Holds a checkpoint, once one is loaded, and runs it on the fast path."""

    def __init__(self) -> None:
        super().__init__(None)
        self.checkpoint: Checkpoint | None = None
        # Loading weights keeps this, since an optimizer's state may still be in its order.
        self._used_rows = torch.zeros(0, dtype=torch.long)

    def load(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        model = self._model = checkpoint.model.to(get_torch_default_device())
        for module in model.modules():
            module.__class__ = _FASTER.get(type(module), type(module))
        if model.config.model_type in PACKED_TYPES:
            model.config._attn_implementation = attention.NAME
        model.get_input_embeddings().sparse = True

    def to_bytes(self) -> bytes:
        return self.checkpoint.to_bytes() if self.checkpoint else b""

    def from_bytes(self, bytes_data: bytes) -> EncoderShim:
        if bytes_data:
            self.load(Checkpoint.from_bytes(bytes_data))
        return self

    def state_dict(self) -> dict[str, Any]:
        """What training changes."""
        return {"weights": self._model.state_dict(), "rows": self._used_rows}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._model.load_state_dict(state["weights"])
        self._used_rows = state["rows"]

    @property
    def first_position(self) -> int:
        """The RoBERTa family numbers positions from just past its padding id."""
        return getattr(getattr(self._model, "embeddings", None), "padding_idx", -1) + 1

    def encode(self, ids: Tensor, lengths: Sequence[int], *, train: bool, bf16: bool) -> Tensor:
        """Map the joined wordpieces of several sequences to fp32 vectors, (pieces, width)."""
        if self._model.training != train:
            self._model.train(train)
        ids = ids.to(self.device)
        packed = self._model.config._attn_implementation == attention.NAME
        with (
            torch.set_grad_enabled(train),
            torch.autocast(ids.device.type, torch.bfloat16, enabled=bf16 and has_bf16(ids.device)),
            sdpa_kernel(_CUDA_ATTENTION) if ids.is_cuda else nullcontext(),
        ):
            return (self._packed if packed else self._bucketed)(ids, lengths).float()

    def _packed(self, ids: Tensor, lengths: Sequence[int]) -> Tensor:
        positions = torch.cat([torch.arange(length) for length in lengths]) + self.first_position
        heads = self._model.config.num_attention_heads
        return self._model(
            input_ids=ids[None],
            position_ids=positions.to(ids.device)[None],
            layout=attention.Layout.build(lengths, heads, ids.device),
        ).last_hidden_state[0]

    def _bucketed(self, ids: Tensor, lengths: Sequence[int]) -> Tensor:
        sequences = ids.split(list(lengths))
        outputs = {}
        for group in attention.length_groups(lengths, ratio=1.25):
            rows = [sequences[i] for i in group]
            hidden = self._model(
                input_ids=nn.utils.rnn.pad_sequence(
                    rows, True, self._model.config.pad_token_id or 0
                ),
                attention_mask=nn.utils.rnn.pad_sequence([torch.ones_like(r) for r in rows], True),
            ).last_hidden_state
            outputs.update({i: row[: lengths[i]] for i, row in zip(group, hidden, strict=True)})
        return torch.cat([outputs[i] for i in range(len(lengths))])

    def finish_update(self, optimizer: Optimizer) -> None:
        for module in self._model.modules():
            if isinstance(module, _CachingLinear) and module.weight.requires_grad:
                module.cast = None
        for name, parameter in self._model.named_parameters():
            weights, gradient, parameter.grad = parameter.data, parameter.grad, None
            if gradient is None:
                continue
            if gradient.is_sparse and getattr(optimizer, "takes_rows", False):
                self._update_rows(optimizer, name, weights, gradient)
            else:
                step(optimizer, (self.id, name), weights, gradient.to_dense())

    def _update_rows(
        self, optimizer: Optimizer, name: str, weights: Tensor, gradient: Tensor
    ) -> None:
        """Step only the embedding rows that training has used so far, most often a small share.

        They are listed in order of first use, so an optimizer's state for them only ever grows.
        """
        ids, used = gradient._indices()[0], self._used_rows.to(weights.device)
        rows = self._used_rows = torch.cat([used, ids[~torch.isin(ids, used)].unique()])
        places = ids.new_empty(len(weights))
        places[rows] = torch.arange(len(rows), device=rows.device)
        part = weights.index_select(0, rows)
        dense = torch.zeros_like(part).index_add_(0, places[ids], gradient._values())
        step(optimizer, (self.id, name), part, dense, rows=rows, n_rows=len(weights))
        weights.index_copy_(0, rows, part)


def step(
    optimizer: Optimizer, key: tuple[int, str], weights: Tensor, gradient: Tensor, **options: Any
) -> None:
    """Update `weights` in place."""
    view: Any = torch2xp(weights)
    updated, _ = optimizer(key, view, torch2xp(gradient.contiguous()), **options)  # type: ignore[arg-type]
    if updated is not view:
        view[...] = updated
