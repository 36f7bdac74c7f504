"""Corpus statistics, as in ControSTER's Tables 2, 3 and 5."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from spacy.attrs import ENT_IOB, ENT_TYPE, ORTH
from spacy.tokens import Doc

from spacy_lottery.data.tokens import UNKNOWN


@dataclass
class CorpusStats:
    """Words are tokens other than whitespace. `types` counts entities by label."""

    sentences: int = 0
    words: int = 0
    labelled_words: int = 0
    unknown_words: int = 0
    types: Counter[str] = field(default_factory=Counter)

    def add(self, doc: Doc) -> None:
        # Not IS_SPACE, which is unset in the bare vocabulary of a stored doc.
        strings, rows = doc.vocab.strings, doc.to_array([ORTH, ENT_TYPE, ENT_IOB]).tolist()
        words = [row for row in rows if not strings[row[0]].isspace()]
        self.sentences += 1
        self.words += len(words)
        self.labelled_words += sum(1 for _, label, _ in words if label)
        self.unknown_words += [tag for _, _, tag in words].count(UNKNOWN)
        self.types.update(ent.label_ for ent in doc.ents)

    @property
    def entities(self) -> int:
        return self.types.total()

    @property
    def mean_entity_length(self) -> float:
        return self.labelled_words / max(self.entities, 1)

    @property
    def labelled_share(self) -> float:
        return self.labelled_words / max(self.words, 1)

    @property
    def entities_per_sentence(self) -> float:
        return self.entities / max(self.sentences, 1)

    def __str__(self) -> str:
        return format_stats({"": self})


def corpus_stats(docs: Iterable[Doc]) -> CorpusStats:
    stats = CorpusStats()
    for doc in docs:
        stats.add(doc)
    return stats


def format_stats(corpora: Mapping[str, CorpusStats]) -> str:
    """A table with one column a corpus: the general figures, then entities by type."""
    columns = corpora.values()
    labels = sorted({label for stats in columns for label in stats.types})
    rows = [
        ["", *corpora],
        ["Sentences", *(str(s.sentences) for s in columns)],
        ["Words", *(str(s.words) for s in columns)],
        ["Labelled words", *(str(s.labelled_words) for s in columns)],
        ["Unknown words", *(str(s.unknown_words) for s in columns)],
        ["Percent labelled words", *(f"{s.labelled_share:.1%}" for s in columns)],
        ["Mean entity length", *(f"{s.mean_entity_length:.2f}" for s in columns)],
        ["Mean entities per sentence", *(f"{s.entities_per_sentence:.2f}" for s in columns)],
        ["Entities", *(str(s.entities) for s in columns)],
        *([f"  {label}", *(str(s.types[label]) for s in columns)] for label in labels),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)])
        for name, *cells in rows
        if name or any(cells)
    )
