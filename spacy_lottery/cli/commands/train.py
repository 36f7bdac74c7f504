from pathlib import Path
from typing import Annotated

from typer import Option

from spacy_lottery.cli import options
from spacy_lottery.cli import training_options as shared
from spacy_lottery.errors import LotteryError
from spacy_lottery.training.settings import RECIPES, Settings, parse_overrides

_RECIPE_HELP = (
    f"One of {', '.join(RECIPES)}. Add +lottery to one for masked weak stages."
    " Default: relabel, or supervised with no weak data."
)


def command(
    output: Annotated[
        Path, Option(help="The run's folder. The pipeline ends up in DIR/model.", metavar="DIR")
    ],
    clean: Annotated[str | None, Option(metavar="FILE", help="Labels that you trust.")] = None,
    weak: Annotated[
        str | None, Option(metavar="FILE", help="Weak labels. FILE::OLD=NEW,OLD=NEW renames them.")
    ] = None,
    dev: Annotated[str | None, Option(metavar="FILE", help="Scored after each stage.")] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="Scored at the end.")] = None,
    out_of_domain: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="For controster: like --weak, and repeatable."),
    ] = None,
    corpus: Annotated[
        Path | None,
        Option(metavar="DIR", help="Take whichever of clean, weak, dev and test.spacy lie here."),
    ] = None,
    recipe: Annotated[str | None, Option(metavar="NAME", help=_RECIPE_HELP)] = None,
    encoder: shared.Encoder = None,
    backbone: shared.Backbone = None,
    head: shared.Head = None,
    mask: shared.Mask = None,
    ratio: shared.Ratio = None,
    ranking: shared.Ranking = None,
    seed: shared.Seed = 0,
    lang: shared.Lang = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="STAGE.KEY=VALUE", help="Change a setting: weak.budget.epochs=2."),
    ] = None,
    code: Annotated[
        str | None, Option(metavar="FILE", help="Python that registers recipes or losses.")
    ] = None,
    gpu_id: shared.Gpu = -1,
    report: Annotated[bool, Option(help="Write DIR/report.html at the end.")] = True,
    plan_only: Annotated[
        bool, Option("--plan-only", help="Check and store the data and settings, for `stage`.")
    ] = False,
    format: options.Format = None,
    token_column: options.TokenColumn = None,
    tag_column: options.TagColumn = None,
    label_map: options.LabelMap = None,
    offsets: options.Offsets = None,
) -> None:
    """Train a pipeline. Run it again, and it goes on from where it stopped."""
    from spacy_lottery.data import ReadOptions
    from spacy_lottery.training.finish import finish
    from spacy_lottery.training.inputs import name_sources
    from spacy_lottery.training.launch import launch
    from spacy_lottery.training.run import Run

    def work(gpu_id: int) -> None:
        if corpus and not corpus.is_dir():
            raise LotteryError(f"--corpus {corpus} is not a folder")
        files = {"clean": clean, "weak": weak, "dev": dev, "test": test}
        for role, given in files.items():
            if corpus and not given and (corpus / f"{role}.spacy").exists():
                files[role] = str(corpus / f"{role}.spacy")
        settings = Settings(
            recipe=recipe,
            encoder=encoder,
            backbone=backbone,
            head=head,
            mask=mask,
            ratio=ratio,
            ranking=ranking,
            seed=seed,
            lang=lang,
            overrides=parse_overrides(overrides or ()),
            code=code,
        )
        reading = ReadOptions(format, token_column, tag_column, label_map, None, offsets)
        sources = name_sources(out_of_domain or (), **files)
        run = Run.create(output, sources, settings, reading, gpu_id=gpu_id)
        if not plan_only:
            finish(run, gpu_id, report=report)

    launch(output, gpu_id, work)
