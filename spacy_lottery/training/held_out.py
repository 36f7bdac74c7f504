"""Keeping gold sentences out of what a model learns from."""

from collections.abc import Iterable

from spacy.tokens import Doc

from spacy_lottery.data import text_key
from spacy_lottery.training.sentences import split_sentences


class HeldOut:
    """Knows the sentences of `gold`, however they are tokenised or spaced."""

    def __init__(self, gold: Iterable[Doc]) -> None:
        self._keys = {text_key(part.text) for doc in gold for part in (doc, *split_sentences(doc))}

    def divide(self, doc: Doc) -> tuple[list[Doc], list[Doc]]:
        """What may be learnt of `doc`, which is itself if all may, and what is held out."""
        if not self._keys:
            return [doc], []
        if text_key(doc.text) in self._keys:
            return [], [doc]
        kept: list[Doc] = []
        removed: list[Doc] = []
        for part in split_sentences(doc):
            # A headline with no stop joins the sentence on the next line.
            texts = {part.text, *part.text.splitlines()}
            (kept if self._keys.isdisjoint(map(text_key, texts)) else removed).append(part)
        return (kept if removed else [doc]), removed
