"""Cutting documents into sentences, the unit that batches and budgets count."""

from itertools import pairwise
from typing import Any

from spacy.attrs import ORTH, SPACY
from spacy.tokens import Doc, Span

from spacy_lottery.data.tokens import token_columns
from spacy_lottery.pipeline.gold import COVERS
from spacy_lottery.pipeline.windows import sentence_starts

_LONG = 80  # tokens: a longer document is cut into sentences
_LONGEST = 300  # and a longer sentence into pieces, which bounds a batch's memory


def sentences_of(doc: Doc) -> list[Doc]:
    """As a stage trains on them."""
    parts = split_sentences(doc) if len(doc) > _LONG else [doc]
    return [part for part in parts if any(token.text.strip() for token in part)]


def unlabelled(doc: Doc, words: list[str] | None = None) -> Doc:
    """A copy of the tokens alone, or of other `words` in their places."""
    own, spaces = token_columns(doc, ORTH, SPACY)
    return Doc(doc.vocab, words or [doc.vocab.strings[x] for x in own], list(map(bool, spaces)))


def split_sentences(doc: Doc) -> list[Doc]:
    """Cut where the encoder would, but never inside an entity."""
    words = [token for token in doc if not token.text.isspace()]
    starts = {words[i].i for i in sentence_starts([word.text for word in words])[1:]}
    cuts = [0]
    for token in doc:
        if (token.i in starts or token.i - cuts[-1] >= _LONGEST) and token.ent_iob_ != "I":
            cuts.append(token.i)
    if len(cuts) == 1:
        return [doc]
    return [_copy(doc[start:end]) for start, end in pairwise([*cuts, len(doc)])]


def _copy(span: Span) -> Doc:
    """`Span.as_doc` would go through the whole document for each sentence."""
    tags: list[Any] = [
        f"{token.ent_iob_}-{token.ent_type_}" if token.ent_type else "O" if token.ent_iob else None
        for token in span
    ]
    return Doc(
        span.vocab,
        words=[token.text for token in span],
        spaces=[bool(token.whitespace_) for token in span],
        ents=tags,
        user_data={key: span.doc.user_data[key] for key in span.doc.user_data.keys() & {COVERS}},
    )
