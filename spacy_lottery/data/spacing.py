"""The text of a sentence that a file gives as tokens."""

import re
from collections.abc import Sequence

from spacy.language import Language

from spacy_lottery.data.report import ReadReport

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han, and the punctuation that goes with them.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
    "\U00020000-\U0003ffff]"
)
_UNSPACED_LANGUAGES = {"zh", "ja", "th"}
_GAP = re.compile(r"\s*")


def locate_words(words: Sequence[str], text: str, position: int = 0) -> list[int] | None:
    """Where each word starts in `text`, or None unless they follow one another there."""
    starts = []
    for word in words:
        if not text.startswith(word, position) and (gap := _GAP.match(text, position)):
            position = gap.end()
        if not text.startswith(word, position):
            return None
        starts.append(position)
        position += len(word)
    return starts


def join_words(
    words: Sequence[str], original: str | None, nlp: Language, report: ReadReport
) -> tuple[str, list[int]]:
    """The sentence as raw text would spell it, and where each word starts.

    That is `original` if the file has one that fits. Otherwise words are joined by spaces, but
    for scripts written without them.
    """
    joined = "".join(words)
    unspaced = nlp.lang in _UNSPACED_LANGUAGES
    if not unspaced and (foreign := len(UNSPACED.findall(joined))):
        # This tokenizer would make one token of a whole clause, and every entity would be lost.
        if 2 * foreign > len(joined):
            report.note(
                f"Warning: the {nlp.lang!r} tokenizer cannot split a script written without spaces,"
                " so spaces were put between tokens. To match raw text, pass --lang zh, ja or th."
            )
    elif original and (found := locate_words(words, original)):
        return original[found[0] : found[-1] + len(words[-1])], [i - found[0] for i in found]
    # In a file with one character a row, even numbers and Latin names come in pieces.
    by_character = max(map(len, words)) == 1 and UNSPACED.search(joined)
    parts, starts, position, previous = [], [], 0, ""
    for word in words:
        # An empty token is what is left of a space in such a file.
        touches = unspaced and previous and word and (by_character or _touch(previous[-1], word[0]))
        if word and position and not touches:
            parts.append(" ")
            position += 1
        parts.append(word)
        starts.append(position)
        position += len(word)
        previous = word
    return "".join(parts), starts


def _touch(left: str, right: str) -> bool:
    return bool(UNSPACED.search(left + right)) or not (left.isalnum() or right.isalnum())
