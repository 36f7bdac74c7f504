from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_lottery.cli import options


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A pipeline's folder or package name.")],
    output: Annotated[Path, Argument(metavar="OUTPUT", help="The new pipeline's folder.")],
    gold: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled data on which to compare F1.")
    ] = None,
    format: options.Format = None,
    token_column: options.TokenColumn = None,
    tag_column: options.TagColumn = None,
    label_map: options.LabelMap = None,
    tags_file: options.TagsFile = None,
    offsets: options.Offsets = None,
) -> None:
    """Make a pipeline faster and smaller on the CPU: int8, on ONNX Runtime."""
    from spacy_lottery.data import ReadOptions
    from spacy_lottery.deployment.optimize import optimize

    reading = ReadOptions(format, token_column, tag_column, label_map, tags_file, offsets)
    print(optimize(model, output, gold=gold, reading=reading))
    print(f"The pipeline is in {output}.")
