"""Options that the training commands share. Nothing here imports spaCy."""

from typing import Annotated

from typer import Option

Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME", help="A Hugging Face model or folder. Default: FacebookAI/roberta-base."
    ),
]
Backbone = Annotated[
    str | None,
    Option("--from", metavar="PIPELINE", help="Start from this trained pipeline's weights."),
]
Head = Annotated[str | None, Option(metavar="NAME", help="softmax, two-part, crf or span.")]
Mask = Annotated[str | None, Option("--mask", metavar="KIND", help="soft, hard, random or none.")]
Ratio = Annotated[
    float | None,
    Option(metavar="P", help="Share of safe parameters. Default: from the label distributions."),
]
Ranking = Annotated[
    str | None,
    Option(
        metavar="SCOPE", help="global (the default), or layers to rank the encoder layers only."
    ),
]
Seed = Annotated[int, Option(min=0, help="Seed of every random choice.")]
Lang = Annotated[str | None, Option(help="spaCy language. Default: en, or that of --from.")]
Gpu = Annotated[int, Option("--gpu-id", "-g", help="The GPU to use, or -1 for the CPU.")]
