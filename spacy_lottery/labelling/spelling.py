"""The form in which terms and text are compared, and the rules for letter case."""

import unicodedata
from collections.abc import Callable
from typing import Literal

import regex

Case = Literal["smart", "exact", "ignore"]

MAX_SHORT_WORD = 7

# A space tells "no body" from "nobody", but means nothing beside punctuation or in a script
# written without spaces. Dropping it there frees a term from any one tokenisation.
_TIGHT = r"[\p{P}\p{S}\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}]"
_IDLE_SPACE = regex.compile(rf" (?:(?<={_TIGHT} )|(?={_TIGHT}))")
_TYPOGRAPHY = str.maketrans("‘’“”‐–—−", "''\"\"----", "\u00ad\u200b\ufeff")


def normalise(text: str) -> str:
    """Even out Unicode forms, quotes, dashes and white space. Letter case is kept."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return drop_idle_spaces(" ".join(text.split()))


def drop_idle_spaces(text: str) -> str:
    is_plain = " " not in text or (text.isascii() and text.replace(" ", "").isalnum())
    return text if is_plain else _IDLE_SPACE.sub("", text)


def _short_words_keep_capitals(term: str, text: str) -> bool:
    """`US` is not `us`, nor `Turkey` `turkey`. Longer terms seldom double as common words."""
    if " " in term or len(term) > MAX_SHORT_WORD:
        return True
    # Lengths differ where one letter folds to two, as in "Straße" and "STRASSE".
    pairs = zip(term, text, strict=False)
    return text.isupper() or all(ours == theirs for ours, theirs in pairs if ours.isupper())


# Each rule is given a term and a text that are equal but for case.
CASE_RULES: dict[Case, Callable[[str, str], bool]] = {
    "smart": _short_words_keep_capitals,
    "exact": str.__eq__,
    "ignore": lambda term, text: True,
}
