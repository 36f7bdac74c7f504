from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.errors import LotteryError

Many = list[str] | None
_NO_FILTERS = {"min_words": 0, "min_chars": 0, "max_chars": None, "deduplicate": False}
_USAGE = "--model-labels takes OLD=NEW. To leave a label out, do not name it."


def command(
    text: Annotated[Path, Argument(metavar="TEXT", help="One text a line, JSONL or a folder.")],
    output: Annotated[Path, Argument(metavar="OUTPUT", help="Only .spacy keeps the span groups.")],
    # An option takes one value, so the rest of `--terms A B C` arrives here.
    more_terms: Annotated[Many, Argument(metavar="", hidden=True)] = None,
    terms: Annotated[
        Many,
        Option(metavar="[LABEL=]FILE ...", help="Lists, term-label tables, folders of LABEL.txt."),
    ] = None,
    case: Annotated[
        Many, Option(metavar="[LIST=]RULE", help="smart (default), exact or ignore.")
    ] = None,
    patterns: Annotated[Many, Option(metavar="FILE", help="spaCy patterns, as JSONL.")] = None,
    function: Annotated[Many, Option(metavar="NAME", help="A function in registry.misc.")] = None,
    code: Annotated[Path | None, Option(help="Python file that registers functions.")] = None,
    model: Annotated[
        Many, Option(metavar="PIPELINE", help="A spaCy pipeline or Hugging Face model.")
    ] = None,
    model_labels: Annotated[
        Many, Option(metavar="OLD=NEW,...", help="The models' labels to keep, and their names.")
    ] = None,
    clean: Annotated[Path | None, Option(help="Gold data, to weight sources by precision.")] = None,
    gold: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Dev or test data, for a report to score the sources on."),
    ] = None,
    use_filters: Annotated[
        bool, Option("--filter", help="Drop repeats, and texts outside ControSTER's limits.")
    ] = False,
    min_words: Annotated[int | None, Option(min=0, help="4 with --filter.")] = None,
    min_chars: Annotated[int | None, Option(min=0, help="15 with --filter.")] = None,
    max_chars: Annotated[int | None, Option(min=1, help="500 with --filter.")] = None,
    deduplicate: Annotated[bool | None, Option(help="On with --filter.")] = None,
    wrapped: Annotated[
        bool | None, Option(help="Sentences run on over line breaks. On for a folder.")
    ] = None,
    lang: options.Lang = "en",
    label_map: options.LabelMap = None,
    ray_workers: options.RayWorkers = None,
    ray_address: options.RayAddress = None,
) -> None:
    """Make weak labels from term lists, patterns, functions and models."""
    if more_terms and not terms:
        raise LotteryError(f"Unexpected argument {more_terms[0]}. Only --terms takes several.")
    if not (terms or patterns or function or model):
        raise LotteryError("Give at least one source: --terms, --patterns, --function or --model.")

    cluster = options.cluster(ray_workers, ray_address)

    from spacy_lottery.labelling.job import LabelJob
    from spacy_lottery.labelling.renaming import parse_renamings

    limits = zip(_NO_FILTERS, (min_words, min_chars, max_chars, deduplicate), strict=True)
    given = {name: value for name, value in limits if value is not None}
    job = LabelJob(
        text=text,
        output=output,
        terms=[*(terms or ()), *(more_terms or ())],
        patterns=patterns or (),
        functions=function or (),
        code=code,
        models=model or (),
        case={name: rule for name, _, rule in (value.rpartition("=") for value in case or ())},
        model_labels=parse_renamings(",".join(model_labels or ()), _USAGE, keep_bare=True),
        clean=clean,
        gold=gold or (),
        filters=given if use_filters else _NO_FILTERS | given,
        wrapped=wrapped,
        lang=lang,
        label_map=label_map,
    )
    summary = job.run(cluster, print)
    print(f"\n{summary}\nWrote {summary.corpus.sentences} sentences to {output}.")
