from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from spacy_lottery.cli import options
from spacy_lottery.errors import LotteryError

if TYPE_CHECKING:
    from spacy.tokens import Doc

    from spacy_lottery.data import CorpusStats


def command(
    source: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled data, in any format.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the parts.")],
    dev: Annotated[float, typer.Option(help="Share of the sentences for dev.")] = 0.1,
    test: Annotated[float, typer.Option(help="Share of the sentences for test.")] = 0.2,
    trials: Annotated[int, typer.Option(min=1, help="Random splits to choose from.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the random splits.")] = 0,
    to: Annotated[
        Literal["spacy", "jsonl", "conll"], typer.Option(help="Format of the parts.")
    ] = "spacy",
    lang: options.Lang = "en",
    format: options.Format = None,
    token_column: options.TokenColumn = None,
    tag_column: options.TagColumn = None,
    label_map: options.LabelMap = None,
    tags_file: options.TagsFile = None,
    offsets: options.Offsets = None,
) -> None:
    """Split into train, dev and test, with every entity type in proportion."""
    from spacy_lottery import data
    from spacy_lottery.data.docbin import stored_docs
    from spacy_lottery.data.splitting import choose_split

    if not (dev >= 0 and test >= 0 and dev + test < 1):
        raise LotteryError(
            f"--dev and --test are shares that sum to under 1, such as 0.1 and 0.2,"
            f" not {dev:g} and {test:g}."
        )
    shares = {"train": 1 - dev - test, "dev": dev, "test": test}
    paths = {name: folder / f"{name}.{to}" for name in shares}
    for name, path in paths.items():
        if shares[name]:
            data.check_output(path, source, tags_file)
    settings = data.ReadOptions(format, token_column, tag_column, label_map, tags_file, offsets)
    report = data.ReadReport()
    with TemporaryDirectory() as scratch:
        # Read once and kept on disk, since it is gone through again for each part.
        whole = Path(scratch) / "whole.spacy"
        data.write_docs(data.stream_docs(source, lang, settings, report), whole)
        print(report)
        every = (doc for _, doc in stored_docs(whole))
        parts = choose_split(every, shares, trials=trials, seed=seed)
        stats = {name: _write_part(whole, parts[name], paths[name]) for name in parts}
    print(data.format_stats(stats))
    for name, path in paths.items():
        if name in parts:
            print(f"Wrote {stats[name].sentences} sentences to {path}.")
            if lacking := sorted(report.entities.keys() - stats[name].types.keys()):
                print(f"Warning: {name} has no {', '.join(lacking)}. Label more of them.")
        elif path.exists():
            print(f"Warning: {path} is not from this split, and may overlap the new parts.")


def _write_part(whole: Path, members: Iterable[bool], path: Path) -> CorpusStats:
    from spacy_lottery import data
    from spacy_lottery.data.docbin import stored_docs

    stats = data.CorpusStats()

    def docs() -> Iterator[Doc]:
        for _, doc in compress(stored_docs(whole), members):
            stats.add(doc)
            yield doc

    data.write_docs(docs(), path)
    return stats
