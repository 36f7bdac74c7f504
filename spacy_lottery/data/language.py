"""The tokenizer that `--lang` names."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer

from spacy_lottery.errors import LotteryError

_WORDS = 50_000  # about 25 MB


def blank(lang: str, *, split_on_spaces: bool = False) -> Language:
    """`spacy.blank` for its tokenizer alone, with failures put in the user's terms."""
    try:
        language = spacy.util.get_lang_class(lang.strip().lower())
    except ImportError, AttributeError, ValueError:
        raise LotteryError(
            f"spaCy has no language {lang!r}. Give --lang a code such as en, de or zh, or xx for"
            " a language that spaCy lacks: https://spacy.io/usage/models#languages"
        ) from None
    try:
        with _without_plugins():
            nlp = language.from_config()
    except ImportError as error:
        raise LotteryError(f"The tokenizer for {lang!r} needs another package: {error}") from None
    if split_on_spaces:
        nlp.tokenizer = Tokenizer(nlp.vocab)
    return nlp


class Renewed:
    """Gives a blank pipeline, and a new one when its vocabulary is full: spaCy forgets no word.

    Unlike those of a memory zone, documents that are kept stay valid.
    """

    def __init__(self, lang: str, *, split_on_spaces: bool = False) -> None:
        self._make = partial(blank, lang, split_on_spaces=split_on_spaces)
        self._nlp = self._make()

    def __call__(self) -> Language:
        if len(self._nlp.vocab) > _WORDS:
            self._nlp = self._make()
        return self._nlp


@contextmanager
def _without_plugins() -> Iterator[None]:
    """A new `Language` imports every installed component, and so transformers: two seconds."""
    factories = spacy.util.registry._entry_point_factories
    factories.entry_points = False
    try:
        yield
    finally:
        factories.entry_points = True
