from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from spacy_lottery.cli import options
from spacy_lottery.errors import LotteryError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

    from spacy_lottery.data import ReadOptions, ReadReport
    from spacy_lottery.labelling import Source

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
) -> None:
    """Make weak labels from term lists, patterns, functions and models."""
    if more_terms and not terms:
        raise LotteryError(f"Unexpected argument {more_terms[0]}. Only --terms takes several.")
    if not (terms or patterns or function or model):
        raise LotteryError("Give at least one source: --terms, --patterns, --function or --model.")

    from spacy_lottery import data, labelling
    from spacy_lottery.environment import import_code
    from spacy_lottery.evaluation.sources import SourceStats, format_sources
    from spacy_lottery.labelling.provenance import Provenance
    from spacy_lottery.labelling.renaming import parse_renamings
    from spacy_lottery.progress import track

    terms = [*(terms or ()), *(more_terms or ())]
    lists = [labelling.TermFile.parse(value).path for value in terms]
    inputs = text, clean, code, label_map, *lists, *(patterns or ()), *(model or ()), *(gold or ())
    for path in (output, Provenance.path(output)):
        data.check_output(path, *inputs)
    if code:
        import_code(code)
    nlp, report = data.blank(lang), data.ReadReport()
    settings = data.ReadOptions(label_map=label_map)
    sources = labelling.load_sources(
        nlp,
        terms=terms,
        patterns=patterns or (),
        functions=function or (),
        models=model or (),
        case={name: rule for name, _, rule in (value.rpartition("=") for value in case or ())},
        model_labels=parse_renamings(",".join(model_labels or ()), _USAGE, keep_bare=True),
        report=report,
    )
    labelling.check_labels({name: source.labels for name, source in sources.items()})
    weights = _weigh(sources, clean, nlp, settings) if clean else None
    held_out = (doc for path in gold or () for doc in data.read_docs(path, nlp, settings))
    provenance = Provenance.of(sources, lang, weights, held_out)

    limits = zip(_NO_FILTERS, (min_words, min_chars, max_chars, deduplicate), strict=True)
    filters: dict = {} if use_filters else dict(_NO_FILTERS)
    filters.update((name, value) for name, value in limits if value is not None)
    # Read twice, which finds a bad line before the work and tells the time left.
    size = sum(map(len, _texts(text, nlp, settings, data.ReadReport(), wrapped)))
    tracked = track(_texts(text, nlp, settings, report, wrapped), "Labelling", size, len)
    texts = data.filter_texts(tracked, report=report, **filters)
    corpus, stats = data.CorpusStats(), SourceStats()

    def docs() -> Iterator["Doc"]:
        for doc in labelling.apply_sources(map(nlp.tokenizer, texts), sources):
            corpus.add(labelling.merge(doc, weights))
            stats.add(doc)
            yield doc
        print(report)
        # Raised while writing, so that an empty input leaves an older output in place.
        if not corpus.sentences:
            raise data.DataError(text, "no text to label. Check the file and the filters.")

    count = data.write_docs(docs(), output)
    provenance.save(output)
    print(f"\n{format_sources(stats)}")
    _print_case_misses(sources)
    print(f"\n{corpus}\nWrote {count} sentences to {output}.")


def _texts(
    path: Path, nlp: "Language", settings: "ReadOptions", report: "ReadReport", wrapped: bool | None
) -> Iterator[str]:
    from spacy_lottery import data

    if not data.is_column_file(path):
        yield from data.read_texts(path, report, wrapped=wrapped)
        return
    report.note(f"{path}: a labelled file, of which only the text is used")
    for doc in data.read_docs(path, nlp, settings):
        report.texts += 1
        yield doc.text


def _weigh(
    sources: Mapping[str, "Source"], clean: Path, nlp: "Language", settings: "ReadOptions"
) -> dict[str, float]:
    from spacy_lottery import data, labelling
    from spacy_lottery.evaluation.precision import measure_precision

    report = data.ReadReport()
    gold = list(data.read_docs(clean, nlp, settings, report))
    print(report)
    data.check_training_data({str(clean): gold})
    labels = {name: source.labels for name, source in sources.items()}
    labelling.check_labels({**labels, str(clean): report.entities})
    precision = measure_precision(zip(labelling.apply_sources(gold, sources), gold, strict=True))
    for name, found in precision.items():
        print(f"{name}: {found.correct} of {found.judged} right, weight {found.weight:.2f}")
        if foreign := sorted(set(labels[name]) - set(report.entities)):
            print(f"Warning: {name} gives {', '.join(foreign)}, which {clean} never has.")
    print()
    return {name: found.weight for name, found in precision.items()}


def _print_case_misses(sources: Mapping[str, "Source"]) -> None:
    from spacy_lottery.labelling import TermSource

    for name, source in sources.items():
        if isinstance(source, TermSource) and (missed := source.missed_by_case):
            examples = ", ".join(repr(text) for text, _ in missed.most_common(3))
            print(
                f"{name}: {missed.total()} more would match but for letter case, such as"
                f" {examples}. To take them, use --case {name.rpartition('=')[2]}=ignore."
            )
