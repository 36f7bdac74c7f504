"""Each family of encoders, written in the operations of a `Graph`.

Exporting through PyTorch would pad the windows, and leave the fusing to pattern matching.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy
import torch

from spacy_lottery.errors import LotteryError

if TYPE_CHECKING:
    from spacy_lottery.deployment.graph import Graph

_BERT_PARTS = attrgetter(
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT_PARTS = attrgetter(
    *(f"attention.{name}_lin" for name in "qkv"),
    *("attention.out_lin", "sa_layer_norm"),
    *("ffn.lin1", "ffn.lin2", "output_layer_norm"),
)


def bert(g: Graph, model: Any, first_position: int) -> str:
    embeddings = model.embeddings
    places = embeddings.position_embeddings.weight[first_position:]
    if hasattr(embeddings, "token_type_embeddings"):
        places = places + embeddings.token_type_embeddings.weight[0]
    x = g.op("Add", g.embed(embeddings.word_embeddings), g.op("Gather", places, "positions"))
    x = g.norm(x, embeddings.LayerNorm)
    if hasattr(model, "embeddings_project"):  # ELECTRA's embeddings may be narrower
        x = g.linear(x, model.embeddings_project)
    if model.config.model_type == "distilbert":
        layers = map(_DISTILBERT_PARTS, model.transformer.layer)
    else:
        layers = map(_BERT_PARTS, model.encoder.layer)
    for *qkv, mix, first_norm, up, down, second_norm in layers:
        attended = g.attend(g.linear(x, *qkv), model.config.num_attention_heads)
        x = g.norm(g.op("Add", x, g.linear(attended, mix)), first_norm)
        inner = g.gelu(g.linear(x, up))
        x = g.norm(g.op("Add", x, g.linear(inner, down, after_gelu=True)), second_norm)
    return x


def modernbert(g: Graph, model: Any, first_position: int) -> str:
    config = model.config
    heads, width = config.num_attention_heads, config.hidden_size
    places = torch.arange(config.max_position_embeddings)[None]
    angles = {  # cosines and sines, (pieces, half a head's width)
        kind: [
            g.op("Gather", table[0].chunk(2, -1)[0], "positions")
            for table in model.rotary_emb(torch.zeros(0), places, kind)
        ]
        for kind in sorted(set(config.layer_types))
    }
    x = g.norm(g.embed(model.embeddings.tok_embeddings), model.embeddings.norm)
    for layer, kind in zip(model.layers, config.layer_types, strict=True):
        qkv = g.linear(g.norm(x, layer.attn_norm), layer.attn.Wqkv)
        qk, v = g.op("Split", qkv, numpy.array([2 * width, width]), outputs=2, axis=1)
        qkv = g.op("Concat", g.rotate(qk, 2 * heads, *angles[kind]), v, axis=1)
        x = g.op("Add", x, g.linear(g.attend(qkv, heads, layer.attn.sliding_window), layer.attn.Wo))
        both = g.linear(g.norm(x, layer.mlp_norm), layer.mlp.Wi)
        inner, gate = g.op("Split", both, outputs=2, axis=1, num_outputs=2)
        x = g.op("Add", x, g.linear(g.op("Mul", g.gelu(inner), gate), layer.mlp.Wo))
    return g.norm(x, model.final_norm)


Architecture = Callable[["Graph", Any, int], str]
ARCHITECTURES: dict[str, Architecture] = {
    **dict.fromkeys(("bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta"), bert),
    "modernbert": modernbert,
}


def architecture(config: Any) -> Architecture:
    if config.model_type not in ARCHITECTURES:
        raise LotteryError(
            f"There is no int8 form for the encoder type {config.model_type}. "
            f"There is for: {', '.join(sorted(ARCHITECTURES))}."
        )
    for key in ("hidden_act", "hidden_activation", "activation"):
        if (name := getattr(config, key, "gelu")) != "gelu":
            raise LotteryError(f"An encoder whose {key} is {name} has no int8 form. It needs gelu.")
    return ARCHITECTURES[config.model_type]
