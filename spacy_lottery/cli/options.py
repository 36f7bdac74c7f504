"""Options that several commands offer. Nothing here imports spaCy.

`Lang` defaults to "en". The rest default to None. Those from `Format` to `Offsets` are the fields
of `data.ReadOptions`, in its order.
"""

from pathlib import Path
from typing import Annotated

from typer import Option

from spacy_lottery.workers.cluster import Cluster

Lang = Annotated[str, Option("--lang", help="spaCy language whose tokenizer to use.")]

Format = Annotated[
    str | None,
    Option("--format", help="columns, parallel, inline, json or spacy. Default: detected."),
]
TokenColumn = Annotated[
    int | None,
    Option("--token-column", help="Column of the tokens, from 1. Default: detected."),
]
TagColumn = Annotated[
    int | None,
    Option("--tag-column", help="Column of the tags, from 1; -1 is the last. Default: detected."),
]
LabelMap = Annotated[
    str | None,
    Option("--label-map", help="Names of integer tags: a file, or a list such as O,B-PER,I-PER."),
]
TagsFile = Annotated[
    Path | None,
    Option("--tags-file", help="Tags for a text file with one sentence a line."),
]
Offsets = Annotated[
    str | None,
    Option("--offsets", help="What JSON offsets count: characters or utf-16. Default: detected."),
]

RayWorkers = Annotated[
    int | None,
    Option("--ray-workers", min=1, metavar="N", help="Run on N Ray workers, by default local."),
]
RayAddress = Annotated[
    str | None,
    Option("--ray-address", metavar="HOST:PORT", help="Run on your Ray cluster. Also takes auto."),
]


def cluster(workers: int | None, address: str | None) -> Cluster | None:
    return None if workers is None and address is None else Cluster(workers, address)
