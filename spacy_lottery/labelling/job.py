"""The whole of `label`: from a file of text to weak data, its record of sources and statistics."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.util import minibatch

from spacy_lottery import data
from spacy_lottery.data.language import Renewed
from spacy_lottery.environment import import_code
from spacy_lottery.evaluation.sources import SourceStats, format_sources
from spacy_lottery.labelling.case_misses import CaseMisses
from spacy_lottery.labelling.labeller import Labeller
from spacy_lottery.labelling.loading import TermFile, load_sources
from spacy_lottery.labelling.provenance import Provenance
from spacy_lottery.labelling.sources import BATCH_SIZE, check_labels
from spacy_lottery.labelling.weighing import weigh
from spacy_lottery.progress import track
from spacy_lottery.workers.batches import run_batches
from spacy_lottery.workers.cluster import Cluster


@dataclass
class Summary:
    corpus: data.CorpusStats = field(default_factory=data.CorpusStats)
    sources: SourceStats = field(default_factory=SourceStats)
    missed: CaseMisses = field(default_factory=CaseMisses)

    def __str__(self) -> str:
        return "\n".join([format_sources(self.sources), *self.missed.advice(), f"\n{self.corpus}"])


@dataclass(kw_only=True)
class LabelJob:
    """The options of `label`. `filters` are the arguments of `data.filter_texts`."""

    text: Path
    output: Path
    terms: Sequence[str]
    patterns: Sequence[str]
    functions: Sequence[str]
    code: Path | None
    models: Sequence[str]
    case: Mapping[str, str]
    model_labels: Mapping[str, str]
    clean: Path | None
    gold: Sequence[Path]
    filters: Mapping[str, Any]
    wrapped: bool | None
    lang: str
    label_map: str | None

    def run(self, cluster: Cluster | None, say: Callable[[str], None]) -> Summary:
        """`say` is told the sources' weights, and what was read and dropped."""
        self._check_outputs()
        report, summary = data.ReadReport(), Summary()
        labeller, provenance = self._prepare(report, say)
        # Read twice, which finds a bad line before the work and tells the time left.
        size = sum(map(len, self._texts(data.ReadReport())))
        tracked = track(self._texts(report), "Labelling", size, len)
        texts = data.filter_texts(tracked, report=report, **self.filters)
        batches = run_batches(labeller, minibatch(texts, BATCH_SIZE), cluster, self.code)

        def docs() -> Iterator[Doc]:
            for labelled, missed in batches:
                summary.missed.update(missed)
                for doc in labelled:
                    summary.corpus.add(doc)
                    summary.sources.add(doc)
                    yield doc
            say(str(report))
            # Raised while writing, so that an empty input leaves an older output in place.
            if not summary.corpus.sentences:
                raise data.DataError(self.text, "no text to label. Check the file and the filters.")

        with closing(batches):
            data.write_docs(docs(), self.output)
        provenance.save(self.output)
        return summary

    @property
    def _options(self) -> data.ReadOptions:
        return data.ReadOptions(label_map=self.label_map)

    def _check_outputs(self) -> None:
        lists = [TermFile.parse(value).path for value in self.terms]
        sources = self.code, *lists, *self.patterns, *self.models
        corpora = self.text, self.clean, *self.gold, self.label_map
        for path in (self.output, Provenance.path(self.output)):
            data.check_output(path, *corpora, *sources)

    def _prepare(
        self, report: data.ReadReport, say: Callable[[str], None]
    ) -> tuple[Labeller, Provenance]:
        if self.code:
            import_code(self.code)
        language = Renewed(self.lang)
        nlp = language()
        sources = load_sources(
            nlp,
            terms=self.terms,
            patterns=self.patterns,
            functions=self.functions,
            models=self.models,
            case=self.case,
            model_labels=self.model_labels,
            report=report,
        )
        check_labels({name: source.labels for name, source in sources.items()})
        weights = weigh(sources, self.clean, nlp, self._options, say) if self.clean else None
        gold = (doc for path in self.gold for doc in data.read_docs(path, nlp, self._options))
        provenance = Provenance.of(sources, self.lang, weights, gold)
        return Labeller(language, sources, weights), provenance

    def _texts(self, report: data.ReadReport) -> Iterator[str]:
        if not data.is_column_file(self.text):
            yield from data.read_texts(self.text, report, wrapped=self.wrapped)
            return
        report.note(f"{self.text}: a labelled file, of which only the text is used")
        for doc in data.stream_docs(self.text, self.lang, self._options):
            report.texts += 1
            yield doc.text
