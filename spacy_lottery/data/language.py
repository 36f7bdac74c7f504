"""The tokenizer that `--lang` names."""

import spacy
from spacy.language import Language

from spacy_lottery.errors import LotteryError


def blank(lang: str) -> Language:
    """`spacy.blank`, with its failures put in the user's terms."""
    try:
        language = spacy.util.get_lang_class(lang.strip().lower())
    except (ImportError, AttributeError, ValueError):
        raise LotteryError(
            f"spaCy has no language {lang!r}. Give --lang a code such as en, de or zh, or xx for"
            " a language that spaCy lacks: https://spacy.io/usage/models#languages"
        ) from None
    try:
        return language.from_config()
    except ImportError as error:
        raise LotteryError(f"The tokenizer for {lang!r} needs another package: {error}") from None
