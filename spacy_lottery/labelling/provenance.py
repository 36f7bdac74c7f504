"""The record that `label` leaves beside its output, so that its sources can be scored later.

Term lists and patterns are data, and are applied again. Functions and models are code, which is
never run from a record: they count only for the gold texts that `label` was given.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from spacy_lottery import data
from spacy_lottery.labelling.loading import TermFile, TermFileSource
from spacy_lottery.labelling.merging import merge
from spacy_lottery.labelling.patterns import PatternSource
from spacy_lottery.labelling.sources import Source, apply_sources

FORMAT = "spacy_lottery.sources.v1"
Spans = list[tuple[int, int, str]]  # start character, end character, label


@dataclass
class Provenance:
    """How a weak file was made.

    sources: by name, how to load each again, or None for code.
    labelled: the weak labels of gold texts.
    names: new names for the merged labels. Those named "O" are dropped.
    """

    lang: str
    sources: dict[str, dict[str, Any] | None]
    weights: dict[str, float] | None = None
    labelled: dict[str, Spans] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        sources: Mapping[str, Source],
        lang: str,
        weights: dict[str, float] | None,
        gold: Iterable[Doc] = (),
    ) -> Provenance:
        entries = {name: _describe(source) for name, source in sources.items()}
        return cls(lang, entries, weights, _label(gold, sources, weights))

    @staticmethod
    def path(weak: Path) -> Path:
        return weak.with_name(f"{weak.name}.sources.json")

    def save(self, weak: Path) -> None:
        """Paths are relative, so that a project can move."""
        folder = weak.resolve().parent
        sources = {
            name: entry and entry | {"path": os.path.relpath(entry["path"], folder)}
            for name, entry in self.sources.items()
        }
        record = {"format": FORMAT, "sha256": _checksum(weak)}
        data.write_json(self.path(weak), record | asdict(replace(self, sources=sources)))

    @classmethod
    def load(cls, weak: Path) -> Provenance | None:
        """The record beside `weak`, unless that file has changed since."""
        if not weak.is_file() or not cls.path(weak).is_file():
            return None
        try:
            record = json.loads(cls.path(weak).read_bytes())
            if (record.pop("format"), record.pop("sha256")) != (FORMAT, _checksum(weak)):
                return None
            for entry in filter(None, record["sources"].values()):
                entry["path"] = str((weak.resolve().parent / entry["path"]).resolve())
            return cls(**record)
        except ValueError, KeyError, TypeError, AttributeError:
            problem = "damaged. Delete it, or run `label` again."
            raise data.DataError(cls.path(weak), problem) from None

    def obstacle(self, texts: Iterable[str]) -> str | None:
        """Why these texts cannot be labelled, if they cannot."""
        if all(text in self.labelled for text in texts):
            return None
        for name, entry in self.sources.items():
            if entry is None:
                return f"{name} is code, which only `label` runs. Give `label` this data as --gold."
            if not Path(entry["path"]).is_file() or _checksum(entry["path"]) != entry["sha256"]:
                return f"{name} has changed or moved since `label` ran."
        return None

    def label(self, texts: Sequence[str]) -> list[Spans]:
        """The weak labels of texts for which there is no `obstacle`."""
        found = self.labelled
        if new := [text for text in texts if text not in found]:
            nlp, sources = data.blank(self.lang), dict[str, Source]()
            for name, entry in self.sources.items():
                assert entry is not None
                if "case" in entry:
                    file = TermFile(Path(entry["path"]), entry["label"])
                    sources[name] = file.load(entry["case"], data.ReadReport())
                else:
                    sources[name] = PatternSource(Path(entry["path"]), nlp)
            found = found | _label(map(nlp.tokenizer, new), sources, self.weights)
        named = [[(s, e, self.names.get(x, x)) for s, e, x in found[text]] for text in texts]
        return [[span for span in spans if span[2] != "O"] for spans in named]


def _describe(source: Source) -> dict[str, Any] | None:
    if isinstance(source, TermFileSource):
        path, about = source.file.path, {"label": source.file.label, "case": source.case}
    elif isinstance(source, PatternSource):
        path, about = source.path, {}
    else:
        return None
    return {"path": str(path.resolve()), "sha256": _checksum(path), **about}


def _label(
    docs: Iterable[Doc], sources: Mapping[str, Source], weights: Mapping[str, float] | None
) -> dict[str, Spans]:
    return {
        doc.text: [(e.start_char, e.end_char, e.label_) for e in merge(doc, weights).ents]
        for doc in apply_sources(docs, sources)
    }


def _checksum(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
