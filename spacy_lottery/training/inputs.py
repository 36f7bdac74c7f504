"""Reading and checking a run's data, before anything is trained."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from spacy_lottery import data
from spacy_lottery.data.checks import check_counts
from spacy_lottery.data.docbin import stored_docs
from spacy_lottery.errors import LotteryError
from spacy_lottery.evaluation.weak_labels import ORIGINS, WEAK_LABELS, copy_weak_labels, origins
from spacy_lottery.labelling.provenance import Provenance
from spacy_lottery.labelling.renaming import parse_renamings
from spacy_lottery.lottery.ratio import count_labelled_words
from spacy_lottery.pipeline.gold import COVERS
from spacy_lottery.training.held_out import HeldOut

_HELD_OUT = ("dev", "test")


@dataclass
class Source:
    """A labelled file in any format. `rename` maps its labels to the user's, or to "O"."""

    path: Path
    rename: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Source:
        """Read FILE, or FILE::OLD=NEW,OLD=NEW."""
        path, _, pairs = text.partition("::")
        usage = f"Write a label map as FILE::OLD=NEW,OLD=NEW, not {text!r}"
        return cls(Path(path), parse_renamings(pairs, usage))

    def provenance(self) -> Provenance | None:
        """How `label` made this file, if it did."""
        found = Provenance.load(self.path)
        return found and replace(found, names=self.rename)


def name_sources(
    out_of_domain: Sequence[str | Path | Source], **roles: str | Path | Source | None
) -> dict[str, Source]:
    """The files that are given, by their roles in a run."""
    roles |= {f"out-of-domain-{i}": file for i, file in enumerate(out_of_domain, 1)}
    return {
        role: file if isinstance(file, Source) else Source.parse(str(file))
        for role, file in roles.items()
        if file
    }


def survey(
    paths: Iterable[Path | None], lang: str, options: data.ReadOptions, log: Callable[[str], None]
) -> dict[Path, Counter[str]]:
    """Check each file that is given, and count its labelled words by type."""
    words, sentences = {}, {}
    for path in dict.fromkeys(filter(None, paths)):
        report = data.ReadReport()
        words[path] = count_labelled_words(data.stream_docs(path, lang, options, report))
        sentences[path] = report.docs
        log(str(report))
    check_counts({str(path): (sentences[path], words[path]) for path in words})
    return words


@dataclass
class Prepared:
    """A corpus that is read and counted, and waits to be stored."""

    sentences: int = 0
    entities: Counter[str] = field(default_factory=Counter)
    docs: Iterable[Doc] = ()

    @property
    def labels(self) -> list[str]:
        return sorted(self.entities)

    def count(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        for doc in docs:
            self.sentences += 1
            self.entities.update(ent.label_ for ent in doc.ents)
            yield doc


def read_corpora(
    sources: Mapping[str, Source],
    lang: str,
    options: data.ReadOptions,
    log: Callable[[str], None],
    scratch: Path,
) -> dict[str, Prepared]:
    """Each corpus by its role. Dev and test sentences are removed from the training data.

    That may be of any size, and so waits in the folder `scratch`.
    """
    logged = set()

    def read(source: Source) -> Iterator[Doc]:
        report = data.ReadReport()
        docs = data.stream_docs(source.path, lang, options, report)
        yield from (_renamed(doc, source.rename) for doc in docs)
        if source.path not in logged:  # one file may have two roles
            logged.add(source.path)
            log(str(report))
        if absent := source.rename.keys() - report.entities.keys():
            raise LotteryError(
                f"{source.path} has no label {min(absent)!r} to rename. "
                f"It has: {', '.join(sorted(report.entities))}"
            )

    corpora = {role: Prepared() for role in sorted(sources, key=_HELD_OUT.__contains__)}
    gold = {r: list(corpora[r].count(read(sources[r]))) for r in _HELD_OUT if r in sources}
    held_out = HeldOut(chain.from_iterable(gold.values()))
    for role, corpus in corpora.items():
        if role in gold:
            corpus.docs = gold[role]
            continue
        path, removed = scratch / f"{role}.spacy", DocBin(store_user_data=True)
        docs = _without(held_out, read(sources[role]), removed)
        data.write_docs(corpus.count(docs if role == "clean" else map(_with_origins, docs)), path)
        corpus.docs = _stored(path, None if role == "clean" else corpus.labels)
        if len(removed):
            log(f"Removed {len(removed)} dev and test sentences from the {role} data.")
        for each in gold.values() if role == "weak" else ():
            if not copy_weak_labels(removed.get_docs(Vocab()), each):
                _apply_sources(sources[role].provenance(), each)
    check_counts({f"{sources[r].path} ({r})": (x.sentences, x.labels) for r, x in corpora.items()})
    return corpora


def keep_provenance(sources: Mapping[str, Source], corpus: Path) -> None:
    """Record the weak sources beside the run's weak `corpus`, for reports on other gold data."""
    if corpus.is_file() and "weak" in sources and (found := sources["weak"].provenance()):
        found.save(corpus)
    else:
        Provenance.path(corpus).unlink(missing_ok=True)


def _apply_sources(provenance: Provenance | None, gold: list[Doc]) -> None:
    """Now, while the term lists are still those that made the weak data."""
    texts = [doc.text for doc in gold]
    for doc in gold:
        doc.user_data.pop(WEAK_LABELS, None)  # the file may be another run's corpus
    if provenance and not provenance.obstacle(texts):
        for doc, spans in zip(gold, provenance.label(texts), strict=True):
            doc.user_data[WEAK_LABELS] = spans


def _without(held_out: HeldOut, docs: Iterable[Doc], removed: DocBin) -> Iterator[Doc]:
    for doc in docs:
        kept, parts = held_out.divide(doc)
        for part in parts:  # as a document, each would keep its whole vocabulary alive
            removed.add(part)
        yield from kept


def _with_origins(doc: Doc) -> Doc:
    doc.user_data = {ORIGINS: origins(doc)} if doc.spans else {}
    doc.spans.clear()
    return doc


def _stored(path: Path, covered: list[str] | None) -> Iterator[Doc]:
    for _, doc in stored_docs(path):
        if covered:  # weak sources that never give some type say nothing about where it is
            doc.user_data = {COVERS: covered} | doc.user_data
        yield doc


def _renamed(doc: Doc, rename: Mapping[str, str]) -> Doc:
    if rename:
        spans = [Span(doc, e.start, e.end, rename.get(e.label_, e.label_)) for e in doc.ents]
        kept, dropped = ([s for s in spans if (s.label_ == "O") is flag] for flag in (False, True))
        doc.set_ents(kept, outside=dropped, default="unmodified")
    return doc
