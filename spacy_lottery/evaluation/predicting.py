"""Pipelines' entities, kept without the documents and their tensors."""

from collections.abc import Callable, Sequence
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_lottery.evaluation.scores import Judged, Mention, judge
from spacy_lottery.progress import track_docs


class Predictions:
    """Loads each pipeline once, and runs it once over each text."""

    def __init__(self) -> None:
        self._pipelines: dict[str, Language] = {}
        self._found: dict[str, dict[str, list[Mention]]] = {}

    def use(self, model: str, nlp: Language) -> None:
        """From now on, `nlp` stands for `model`."""
        self._pipelines[model] = nlp
        self._found.pop(model, None)

    def pipeline(self, model: str) -> Language:
        if model not in self._pipelines:
            self._pipelines[model] = spacy.load(Path(model))
        return self._pipelines[model]

    def rescale(self, model: str, scale: Callable[[float], float]) -> None:
        """Change the confidences of what `model` has found so far."""
        for found in self._found.get(model, {}).values():
            found[:] = [m._replace(confidence=m.confidence and scale(m.confidence)) for m in found]

    def find(self, model: str, docs: Sequence[Doc]) -> list[list[Mention]]:
        """The entities in each document's raw text."""
        texts, found = [doc.text for doc in docs], self._found.setdefault(model, {})
        if new := [text for text in dict.fromkeys(texts) if text not in found]:
            predicted = track_docs(self.pipeline(model).pipe(new), "Predicting", new)
            for text, doc in zip(new, predicted, strict=True):
                found[text] = list(map(_mention, doc.ents))
        return [found[text] for text in texts]

    def judge(self, model: str, gold: Sequence[Doc]) -> list[Judged]:
        return list(map(judge, self.find(model, gold), gold, strict=True))


def _mention(entity: Span) -> Mention:
    value = entity._.confidence if Span.has_extension("confidence") else None
    confidence = None if value is None else float(value)
    return Mention(entity.start_char, entity.end_char, entity.label_, confidence)
