"""What the report needs of a weak corpus, which may be too large to hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_lottery.data.shards import Shards
from spacy_lottery.evaluation.breakdowns import spelling

_SHARDS = 80


@dataclass
class Overview:
    sample: list[Doc] = field(default_factory=list)
    spellings: set[str] = field(default_factory=set)  # of all its entities
    words: int = 0

    @classmethod
    def of(cls, path: Path) -> Overview:
        shards, overview, vocab = Shards(path), cls(), Vocab()
        kept = set(Random(0).sample(range(len(shards)), min(len(shards), _SHARDS)))
        for number in range(len(shards)):
            docs = list(shards.docs(number, vocab if number in kept else Vocab()))
            overview.sample += docs if number in kept else ()
            overview.spellings |= spellings(docs)
            overview.words += sum(map(len, docs))
        return overview


def spellings(docs: Iterable[Doc]) -> set[str]:
    return {spelling(entity.text) for doc in docs for entity in doc.ents}
