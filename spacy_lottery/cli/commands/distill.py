from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.cli import training_options as shared


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="A pipeline's folder or package name.")],
    text: Annotated[Path, Argument(metavar="TEXT", help="Raw text: a file or a folder.")],
    output: Annotated[Path, Argument(metavar="OUTPUT", help="The new pipeline's folder.")],
    student: Annotated[
        str,
        Option(metavar="KIND", help="transformer, or cnn for a pipeline that needs only spaCy."),
    ] = "transformer",
    layers: Annotated[
        int | None, Option(metavar="N", help="Encoder layers to keep. Default: half.")
    ] = None,
    epochs: Annotated[
        float | None, Option(metavar="N", help="Passes over the text. Default: from its size.")
    ] = None,
    int8: Annotated[
        bool | None, Option(help="Also optimize the student. Default: if the extra is installed.")
    ] = None,
    seed: shared.Seed = 0,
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
    """Train a smaller, faster pipeline to imitate MODEL on raw text."""
    from spacy_lottery.data import ReadOptions
    from spacy_lottery.deployment.distill import distill

    change = distill(
        model,
        text,
        output,
        student=student,
        layers=layers,
        epochs=epochs,
        int8=int8,
        seed=seed,
        gold=gold,
        reading=ReadOptions(format, token_column, tag_column, label_map, tags_file, offsets),
    )
    print(change)
    print(f"The pipeline is in {output}.")
