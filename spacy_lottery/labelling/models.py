"""Trained models as sources of weak labels."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_lottery.data import ReadReport
from spacy_lottery.errors import LotteryError
from spacy_lottery.labelling.sources import Source, keep_longest
from spacy_lottery.labelling.token_classifier import TokenClassifierSource


class PipelineSource:
    """The entities of a spaCy pipeline, which tokenises the text in its own way."""

    def __init__(self, nlp: Language) -> None:
        self._nlp = nlp
        setters = [n for n in nlp.pipe_names if "doc.ents" in nlp.get_pipe_meta(n).assigns]
        self.labels = {label for name in setters for label in nlp.pipe_labels.get(name, ())}

    def find(self, docs: Sequence[Doc]) -> Iterator[list[Span]]:
        with self._nlp.memory_zone():  # or its vocabulary would keep every word
            found = [
                [(ent.start_char, ent.end_char, ent.label_) for ent in theirs.ents]
                for theirs in self._nlp.pipe(doc.text for doc in docs)
            ]
        for doc, entities in zip(docs, found, strict=True):
            spans = (doc.char_span(*entity, alignment_mode="expand") for entity in entities)
            yield keep_longest(span for span in spans if span)


class Relabelled:
    """Another source under new label names. Labels that `names` lacks are left out."""

    def __init__(self, source: Source, names: Mapping[str, str]) -> None:
        self._source, self._names = source, names
        self.labels: Collection[str] = {names[old] for old in source.labels if old in names}

    def find(self, docs: Sequence[Doc]) -> Iterator[list[Span]]:
        for spans in self._source.find(docs):
            kept = (span for span in spans if span.label_ in self._names)
            yield keep_longest(Span(s.doc, s.start, s.end, self._names[s.label_]) for s in kept)


def load_model(name: str) -> Source:
    """A spaCy pipeline by folder or package, or else a Hugging Face model by folder or id."""
    if (Path(name) / "config.cfg").is_file() or spacy.util.is_package(name):
        try:
            return PipelineSource(spacy.load(name))
        except (OSError, ValueError) as error:
            raise LotteryError(f"--model {name}: spaCy cannot load it: {error}") from None
    return TokenClassifierSource(name)


def load_models(
    names: Iterable[str], new_labels: Mapping[str, str] | None, report: ReadReport
) -> dict[str, Source]:
    models = {name: load_model(name) for name in sorted(set(names))}
    if not new_labels:
        return models
    known = {label for model in models.values() for label in model.labels}
    if unknown := sorted(new_labels.keys() - known):
        raise LotteryError(
            f"--model-labels names {', '.join(unknown)}, which no model gives."
            f" The models' labels: {', '.join(sorted(known)) or 'none'}."
        )
    if unmapped := sorted(known - new_labels.keys()):
        report.note(f"Left out, as --model-labels does not name them: {', '.join(unmapped)}.")
    return {name: Relabelled(model, new_labels) for name, model in models.items()}
