"""Training only the upper part of an encoder, which spares the rest its backward pass."""

from torch import nn

from spacy_lottery.lottery.mask import layer_number


def freeze(encoder: nn.Module, share: float) -> None:
    """Stop training the lowest `share` of the layers, rounded down, and the embeddings below."""
    parameters = dict(encoder.named_parameters())
    # By their names and not by the config, since some encoders use one layer many times.
    count = int(share * (max(map(layer_number, parameters)) + 1))
    for name, parameter in parameters.items() if count else ():
        if 0 <= layer_number(name) < count or "embed" in name:
            parameter.requires_grad_(False)
