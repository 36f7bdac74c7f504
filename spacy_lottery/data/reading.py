"""The one way in for labelled data."""

from collections.abc import Callable, Iterator
from pathlib import Path

from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.tokens import Doc

from spacy_lottery.data.columns import read_columns
from spacy_lottery.data.docbin import is_docbin, read_docbin
from spacy_lottery.data.files import input_files
from spacy_lottery.data.inline import is_inline, read_inline
from spacy_lottery.data.json_records import read_json
from spacy_lottery.data.json_values import is_json
from spacy_lottery.data.labels import case_clashes
from spacy_lottery.data.language import Renewed
from spacy_lottery.data.options import ReadOptions
from spacy_lottery.data.parallel import is_parallel, read_parallel
from spacy_lottery.data.records import build_doc
from spacy_lottery.data.report import ReadReport
from spacy_lottery.data.source import Source
from spacy_lottery.data.tokens import UNKNOWN, token_columns

_READERS = {
    "columns": read_columns,
    "parallel": read_parallel,
    "inline": read_inline,
    "json": read_json,
}
_DEFAULTS = ReadOptions()


def read_docs(
    path: str | Path,
    nlp: Language,
    options: ReadOptions = _DEFAULTS,
    report: ReadReport | None = None,
) -> Iterator[Doc]:
    """Read labelled data in any format, as one Doc a sentence or record on `nlp`'s tokens.

    A token is in an entity, outside (`ent_iob` 2) or unknown (`ent_iob` 0). Spans that do not fit
    the tokens are in `doc.user_data["unaligned"]`, as (start_char, end_char, label). `report` is
    complete once the iterator is spent.
    """
    return _read(path, lambda: nlp, options, report or ReadReport())


def stream_docs(
    path: str | Path,
    lang: str,
    options: ReadOptions = _DEFAULTS,
    report: ReadReport | None = None,
    *,
    split_on_spaces: bool = False,
) -> Iterator[Doc]:
    """`read_docs` on `lang`'s tokens, in memory that does not grow with the file."""
    get_nlp = Renewed(lang, split_on_spaces=split_on_spaces)
    return _read(path, get_nlp, options, report or ReadReport())


def _read(
    path: str | Path, get_nlp: Callable[[], Language], options: ReadOptions, report: ReadReport
) -> Iterator[Doc]:
    for file in input_files(Path(path), [".spacy"], report):
        source = Source(file, get_nlp(), options, report)
        for doc in _docs(source):
            source.nlp = get_nlp()
            report.docs += 1
            report.tokens += len(doc)
            report.unknown_tokens += token_columns(doc, ENT_IOB)[0].count(UNKNOWN)
            report.entities.update(ent.label_ for ent in doc.ents)
            yield doc
        source.finish()
    for label, _, first, _ in case_clashes({str(path): report.entities}):
        report.note(f"Warning: the labels {first!r} and {label!r} differ only in case.")


def _docs(source: Source) -> Iterator[Doc]:
    # One set of options may serve several files, such as clean.txt and weak.spacy.
    name = "spacy" if is_docbin(source.path) else source.options.format or _detect(source)
    if name == "spacy":
        yield from read_docbin(source)
        return
    for record in _READERS[name](source):
        if record.text.strip():
            yield build_doc(record, source.nlp, source.report)
        else:
            source.report.drop("empty text", record.place)


def _detect(source: Source) -> str:
    if source.options.tags_file:
        return "parallel"
    if is_json(source.path):
        return "json"
    if is_inline(source.path):
        return "inline"
    return "parallel" if is_parallel(source.path) else "columns"
