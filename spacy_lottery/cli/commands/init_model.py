from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.cli import training_options as shared
from spacy_lottery.errors import LotteryError


def command(
    output: Annotated[Path, Argument(metavar="OUTPUT", help="The folder to write.")],
    corpora: Annotated[
        list[Path] | None, Option("--data", metavar="FILE", help="Take its labels. Repeatable.")
    ] = None,
    labels: Annotated[str, Option(metavar="A,B", help="Labels, besides those of --data.")] = "",
    encoder: shared.Encoder = None,
    backbone: shared.Backbone = None,
    head: shared.Head = None,
    seed: shared.Seed = 0,
    lang: shared.Lang = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting of model.cfg."),
    ] = None,
    label_map: options.LabelMap = None,
) -> None:
    """Write the pipeline that a stage starts from, new or carried over to other labels."""
    from spacy_lottery import data
    from spacy_lottery.training.inputs import survey
    from spacy_lottery.training.pipelines import init_model, model_config
    from spacy_lottery.training.settings import parse_overrides

    config = model_config(
        encoder=encoder,
        head=head,
        lang=lang,
        source=backbone,
        overrides=parse_overrides(overrides or ()),
    )
    words = survey(
        corpora or (), config["nlp"]["lang"], data.ReadOptions(label_map=label_map), print
    )
    names = {label.strip() for label in labels.split(",")} - {""}
    names.update(*words.values())
    if not names:
        raise LotteryError("The model needs labels: give --data FILE or --labels A,B")
    init_model(output, sorted(names), config, source=backbone, seed=seed)
    print(f"Wrote {output}, with the labels {', '.join(sorted(names))}.")
