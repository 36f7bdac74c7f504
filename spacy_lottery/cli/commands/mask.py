from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.cli import training_options as shared
from spacy_lottery.errors import LotteryError


def command(
    importance: Annotated[Path, Argument(metavar="IMPORTANCE", help="The clean stage's scores.")],
    output: Annotated[Path, Argument(metavar="OUTPUT", help="The mask file to write.")],
    clean: Annotated[Path | None, Option(metavar="FILE", help="With --weak, decides p.")] = None,
    weak: Annotated[Path | None, Option(metavar="FILE")] = None,
    kind: shared.Mask = None,
    ratio: shared.Ratio = None,
    ranking: shared.Ranking = None,
    seed: shared.Seed = 0,
    lang: options.Lang = "en",
    label_map: options.LabelMap = None,
) -> None:
    """Turn the clean stage's importance scores into the weak stage's mask."""
    from spacy_lottery import data
    from spacy_lottery.training.inputs import survey
    from spacy_lottery.training.masking import format_mask, write_mask

    if ratio is None and not (clean and weak):
        raise LotteryError("Give --clean and --weak, whose labels decide p, or set it with --ratio")
    data.check_output(output, importance, clean, weak)
    words = survey([clean, weak], lang, data.ReadOptions(label_map=label_map), print)
    summary = write_mask(
        importance,
        output,
        *(words[path] if path else Counter() for path in (clean, weak)),
        kind=kind or "soft",
        ratio=ratio,
        ranking=ranking or "global",
        seed=seed,
    )
    print(format_mask(summary))
