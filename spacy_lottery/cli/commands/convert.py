from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spacy_lottery.cli import options

if TYPE_CHECKING:
    from spacy.tokens import Doc


def command(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="Labelled data, in any format.")],
    output: Annotated[
        Path, typer.Argument(metavar="OUTPUT", help="A .spacy, .jsonl, .conll or .iob file.")
    ],
    lang: options.Lang = "en",
    format: options.Format = None,
    token_column: options.TokenColumn = None,
    tag_column: options.TagColumn = None,
    label_map: options.LabelMap = None,
    tags_file: options.TagsFile = None,
    offsets: options.Offsets = None,
) -> None:
    """Convert labelled data, and say what was read, repaired and dropped."""
    from spacy_lottery import data

    settings = data.ReadOptions(format, token_column, tag_column, label_map, tags_file, offsets)
    data.check_output(output, source, tags_file)
    report = data.ReadReport()

    def docs() -> Iterator[Doc]:
        yield from data.stream_docs(source, lang, settings, report)
        # Raised while writing, so that an empty input leaves an older output in place.
        if not report.docs:
            print(report)
            raise data.DataError(source, "no sentences to convert. Check the file.")

    count = data.write_docs(docs(), output)
    print(f"{report}\nWrote {count} sentences to {output}.")
