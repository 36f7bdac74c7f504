from functools import partial
from pathlib import Path
from statistics import mean, stdev
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from spacy_lottery.cli import options

if TYPE_CHECKING:
    from spacy_lottery.evaluation.comparison import Comparison


def command(
    source: Annotated[Path, Argument(metavar="DATA", help="Labelled data, in any format.")],
    against: Annotated[
        list[Path] | None,
        Option(metavar="GOLD", help="Another labelling to score against. Repeat for annotators."),
    ] = None,
    top: Annotated[int, Option(min=0, help="Frequent hits to show for each source.")] = 10,
    split_on_spaces: Annotated[
        bool, Option("--split-on-spaces", help="Count a tokenised corpus's own words.")
    ] = False,
    lang: options.Lang = "en",
    format: options.Format = None,
    token_column: options.TokenColumn = None,
    tag_column: options.TagColumn = None,
    label_map: options.LabelMap = None,
    tags_file: options.TagsFile = None,
    offsets: options.Offsets = None,
) -> None:
    """Describe a corpus and its weak sources, and score it against another labelling."""
    from spacy_lottery import data
    from spacy_lottery.evaluation.comparison import Comparison
    from spacy_lottery.evaluation.sources import SourceStats, format_sources

    read = partial(data.stream_docs, lang=lang, split_on_spaces=split_on_spaces)
    corpus, sources = data.CorpusStats(), SourceStats()
    columns = {"DATA" if against else "": corpus}
    comparisons: dict[Path, Comparison] = {}
    for number, path in enumerate(against or (), 1):
        report = data.ReadReport()
        gold = list(read(path, options=data.ReadOptions(label_map=label_map), report=report))
        print(report)
        columns["GOLD" if number == 1 else f"GOLD {number}"] = data.corpus_stats(gold)
        comparisons[path] = Comparison(gold)

    settings = data.ReadOptions(format, token_column, tag_column, label_map, tags_file, offsets)
    report = data.ReadReport()
    for doc in read(source, options=settings, report=report):
        corpus.add(doc)
        sources.add(doc)
        for comparison in comparisons.values():
            comparison.add(doc)
    print(report)
    if not corpus.sentences:
        raise data.DataError(source, "no sentences to inspect. Check the file.")
    print(f"\n{data.format_stats(columns)}")

    scores = [_print_scores(comparison, source, path) for path, comparison in comparisons.items()]
    if len(scores) > 1:
        print(f"\nAgreement with {len(scores)} labellings, on the sentences shared with each:")
        for name, key in (("micro", "ents_f"), ("weighted", "ents_weighted_f")):
            values = [100 * each[key] for each in scores]
            print(f"{name} F1 {mean(values):.1f}, standard deviation {stdev(values):.2f}")
    if sources.sources:
        print(f"\n{format_sources(sources, next(iter(comparisons.values()), None), top)}")


def _print_scores(comparison: Comparison, source: Path, gold: Path) -> dict[str, float]:
    """Print the scores over all gold sentences, and return those over the shared ones."""
    from spacy_lottery.data import DataError, case_clashes
    from spacy_lottery.evaluation.scores import format_scores

    n_shared = sum(1 for _ in comparison.pairs())
    if not n_shared:
        raise DataError(
            gold,
            f"none of its sentences is in {source}. To score weak sources on it, `convert` it to"
            " .spacy and give that to `label` as the TEXT.",
        )
    tally = comparison.tally()
    print(f"\n{source} against {gold}, {n_shared} shared sentences")
    print(format_scores(tally.scores()))
    shared = comparison.tally(paired_only=True).scores()
    if comparison.n_extra:
        print(f"Not scored: {comparison.n_extra} sentences that {gold} lacks.")
    if missing := comparison.unpaired():
        print(
            f"Warning: {source} lacks {len(missing)} gold sentences, such as"
            f" {missing[0].text[:60]!r}. Their entities count as missed. Without them, F1 is"
            f" {100 * shared['ents_f']:.1f} micro and {100 * shared['ents_weighted_f']:.1f}"
            " weighted."
        )
    for label, name, first, origin in case_clashes({"gold": tally.gold, "data": tally.predicted}):
        # A clash within one file was reported when it was read.
        if name != origin and label not in tally.gold:
            print(f"Warning: the label {label!r} differs only in case from the gold {first!r}.")
    return shared
