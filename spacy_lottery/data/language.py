"""The tokenizer that `--lang` names."""

from collections.abc import Iterator
from contextlib import contextmanager

import spacy
from spacy.language import Language

from spacy_lottery.errors import LotteryError

_WORDS = 50_000  # about 25 MB


def blank(lang: str) -> Language:
    """`spacy.blank` for its tokenizer alone, with failures put in the user's terms."""
    try:
        language = spacy.util.get_lang_class(lang.strip().lower())
    except (ImportError, AttributeError, ValueError):
        raise LotteryError(
            f"spaCy has no language {lang!r}. Give --lang a code such as en, de or zh, or xx for"
            " a language that spaCy lacks: https://spacy.io/usage/models#languages"
        ) from None
    try:
        with _without_plugins():
            return language.from_config()
    except ImportError as error:
        raise LotteryError(f"The tokenizer for {lang!r} needs another package: {error}") from None


class Renewed:
    """Gives a blank pipeline, and a new one when its vocabulary is full: spaCy forgets no word.

    Unlike those of a memory zone, documents that are kept stay valid.
    """

    def __init__(self, lang: str) -> None:
        self._lang, self._nlp = lang, blank(lang)

    def __call__(self) -> Language:
        if len(self._nlp.vocab) > _WORDS:
            self._nlp = blank(self._lang)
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
