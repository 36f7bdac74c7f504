"""What the readers of one file share."""

from collections.abc import Sequence
from pathlib import Path

from spacy.language import Language

from spacy_lottery.data.label_map import LabelMap
from spacy_lottery.data.options import ReadOptions
from spacy_lottery.data.records import Record
from spacy_lottery.data.report import ReadReport
from spacy_lottery.data.spacing import join_words
from spacy_lottery.data.tags import TagDecoder


class Source:
    """One labelled file being read. Its reader sets `description` for the report."""

    def __init__(self, path: Path, nlp: Language, options: ReadOptions, report: ReadReport) -> None:
        self.path, self.nlp, self.options, self.report = path, nlp, options, report
        self.labels = LabelMap(options.label_map, path, report)
        self.description = "empty"
        self._decoder = TagDecoder()

    def tagged(
        self,
        words: Sequence[str],
        tags: Sequence[object],
        places: Sequence[str],
        original: str | None = None,
    ) -> Record:
        """The record for a sentence with one tag, and one place in the file, for each word."""
        names = [self.labels.name(tag, place) for tag, place in zip(tags, places, strict=True)]
        spans, unknown = self._decoder.decode(names, places)
        self.report.source_tokens += len(words)
        for word, place in zip(words, places, strict=True):
            if not word:
                self.report.drop("token is empty", place)
        text, starts = join_words(words, original, self.nlp, self.report)
        ends = [start + len(word) for start, word in zip(starts, words, strict=True)]
        return Record(
            places[0],
            text,
            [(starts[first], ends[last - 1], label) for first, last, label in spans],
            [(starts[i], ends[i]) for i in unknown],
        )

    def finish(self) -> None:
        scheme = self._decoder.finish(self.report)
        self.report.note(f"{self.path}: {self.description}{f', {scheme} tags' if scheme else ''}")
