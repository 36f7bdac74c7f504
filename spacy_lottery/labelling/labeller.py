"""The work of `label` on one batch of texts, in memory that does not grow from batch to batch."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from spacy_lottery.data.language import Renewed
from spacy_lottery.labelling.merging import merge
from spacy_lottery.labelling.sources import Source, add_groups
from spacy_lottery.labelling.terms import TermSource
from spacy_lottery.workers.batches import Done


@dataclass
class Labeller:
    """Its notes are the matches that each term list lost to letter case in the batch."""

    language: Renewed
    sources: Mapping[str, Source]
    weights: Mapping[str, float] | None

    def __call__(self, texts: list[str]) -> Done:
        nlp, missed = self.language(), dict[str, Counter[str]]()
        for name, source in self.sources.items():
            if isinstance(source, TermSource):
                missed[name] = source.missed_by_case = Counter()
        docs = add_groups(list(map(nlp.tokenizer, texts)), self.sources)
        return Done([merge(doc, self.weights) for doc in docs], missed)
