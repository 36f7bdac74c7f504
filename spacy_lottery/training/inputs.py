"""Reading and checking a run's data, before anything is trained."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from spacy.tokens import Doc, Span

from spacy_lottery import data
from spacy_lottery.errors import LotteryError
from spacy_lottery.evaluation.weak_labels import ORIGINS, WEAK_LABELS, copy_weak_labels, origins
from spacy_lottery.labelling.provenance import Provenance
from spacy_lottery.labelling.renaming import parse_renamings
from spacy_lottery.pipeline.gold import COVERS
from spacy_lottery.training.sentences import split_sentences


@dataclass
class Source:
    """A labelled file in any format. `rename` maps its labels to the user's, or to "O"."""

    path: Path
    rename: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Source":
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


def read_files(
    paths: Iterable[Path | None], lang: str, options: data.ReadOptions, log: Callable[[str], None]
) -> dict[str, list[Doc]]:
    """The docs of each path that is given, with its report logged."""
    nlp, files = data.blank(lang), {}
    for path in dict.fromkeys(filter(None, paths)):
        report = data.ReadReport()
        files[str(path)] = list(data.read_docs(path, nlp, options, report))
        log(str(report))
    return files


def read_corpora(
    sources: Mapping[str, Source], lang: str, options: data.ReadOptions, log: Callable[[str], None]
) -> dict[str, list[Doc]]:
    """Each corpus by its role. Dev and test sentences are removed from the training data."""
    files = read_files([source.path for source in sources.values()], lang, options, log)
    corpora = {role: _renamed(files[str(s.path)], s) for role, s in sources.items()}
    held_out = {role: corpora[role] for role in ("dev", "test") if role in corpora}
    keys = {
        data.text_key(part.text)
        for docs in held_out.values()
        for doc in docs
        for part in (doc, *split_sentences(doc))
    }
    train = {}
    for role in [role for role in corpora if role not in held_out]:
        train[role], removed = _without(keys, corpora[role])
        if removed:
            log(f"Removed {len(removed)} dev and test sentences from the {role} data.")
        if role == "weak":
            for gold in held_out.values():
                if not copy_weak_labels(removed, gold):
                    _apply_sources(sources[role].provenance(), gold)
    data.check_training_data(
        *(
            {f"{sources[r].path} ({r})": docs for r, docs in part.items()}
            for part in (train, held_out)
        )
    )
    # Weak sources that never give some type say nothing about where it is.
    for role in train.keys() - {"clean"}:
        covered = labels_of(train[role])
        for doc in train[role]:
            doc.user_data = {COVERS: covered} | ({ORIGINS: origins(doc)} if doc.spans else {})
            doc.spans.clear()
    return train | held_out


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


def labels_of(docs: list[Doc]) -> list[str]:
    return sorted({ent.label_ for doc in docs for ent in doc.ents})


def _without(keys: set[bytes], docs: list[Doc]) -> tuple[list[Doc], list[Doc]]:
    """The docs less the held-out sentences, also those inside a longer text, and those."""
    if not keys:
        return docs, []
    kept, removed = [], []
    for doc in docs:
        parts = [doc] if data.text_key(doc.text) in keys else split_sentences(doc)
        rest = [
            part
            for part in parts  # a headline with no stop joins the sentence on the next line
            if keys.isdisjoint(map(data.text_key, {part.text, *part.text.splitlines()}))
        ]
        kept += [doc] if len(rest) == len(parts) else rest
        removed += [part for part in parts if part not in rest]
    return kept, removed


def _renamed(docs: list[Doc], source: Source) -> list[Doc]:
    docs = [doc.copy() for doc in docs]  # one file may have two roles
    if not source.rename:
        return docs
    if absent := source.rename.keys() - set(labels_of(docs)):
        raise LotteryError(
            f"{source.path} has no label {min(absent)!r} to rename. "
            f"It has: {', '.join(labels_of(docs))}"
        )
    for doc in docs:
        spans = [Span(doc, e.start, e.end, source.rename.get(e.label_, e.label_)) for e in doc.ents]
        kept, dropped = ([s for s in spans if (s.label_ == "O") is flag] for flag in (False, True))
        doc.set_ents(kept, outside=dropped, default="unmodified")
    return docs
