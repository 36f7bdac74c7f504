"""Loading a stage's DocBin files as sentences, the unit that batches and budgets count."""

from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, Span
from spacy.training.corpus import walk_corpus
from spacy.vocab import Vocab

from spacy_lottery.data.docbin import stored_docs
from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.gold import COVERS
from spacy_lottery.pipeline.windows import sentence_starts

Paths = str | list[str] | None

_LONG = 80  # tokens: a longer document is cut into sentences
_LONGEST = 300  # and a longer sentence into pieces, which bounds a batch's memory


def load_sentences(paths: Paths) -> list[list[Doc]]:
    """The sentences of each path: a .spacy file, or a folder of them."""
    if not paths:
        raise LotteryError("No corpus is set. Give one with --paths.train FILE.spacy")
    corpora = []
    for path in [paths] if isinstance(paths, str) else paths:
        if not Path(path).exists():
            raise LotteryError(f"{path} does not exist")
        files = walk_corpus(path, ".spacy")
        corpora.append(
            [doc for file in files for doc in _load(file.resolve(), file.stat().st_mtime_ns)]
        )
        if not corpora[-1]:
            raise LotteryError(f"{path} holds no sentence. `spacy-lottery convert` writes .spacy.")
    return corpora


def unlabelled(doc: Doc, words: list[str] | None = None) -> Doc:
    """A copy of the tokens alone, or of other `words` in their places."""
    spaces = [bool(token.whitespace_) for token in doc]
    return Doc(doc.vocab, words or [token.text for token in doc], spaces)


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


@lru_cache(maxsize=4)  # spaCy resolves a config, and so each budget in it, many times over
def _load(path: Path, modified: int) -> list[Doc]:
    # Not the pipeline's vocabulary, which is saved with it: the user's text stays out of the model.
    docs = (doc for _, doc in stored_docs(path, Vocab()))
    parts = (split_sentences(doc) if len(doc) > _LONG else [doc] for doc in docs)
    return [part for part in chain.from_iterable(parts) if part.text.strip()]
