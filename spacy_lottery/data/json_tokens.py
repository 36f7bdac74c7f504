"""JSON records with one tag a token: Hugging Face, BOND and spaCy v2."""

from collections.abc import Iterator
from typing import Any

from spacy_lottery.data.errors import DataError, quote
from spacy_lottery.data.layout import DOCSTART
from spacy_lottery.data.records import Record
from spacy_lottery.data.source import Source
from spacy_lottery.data.spacing import locate_words

# In order of preference: BOND's "words" are integers, and "tags" may be parts of speech.
_WORD_KEYS = ("str_words", "tokens", "words")
_TAG_KEYS = ("ner_tags", "ner", "ner_labels", "tags", "labels", "label")


def token_keys(item: dict[str, Any]) -> tuple[str, str] | None:
    """The keys of a record's tokens and tags, if it has both."""
    lists = [
        key
        for key in (*_WORD_KEYS, *_TAG_KEYS)
        if isinstance(item.get(key), list)
        and not any(isinstance(x, dict | list) for x in item[key])
    ]
    words = next((key for key in lists if key in _WORD_KEYS), None)
    tags = next((key for key in lists if key in _TAG_KEYS), None)
    # Beside a text, an empty list of labels is one of spans.
    return (words, tags) if words and tags and (item[tags] or "text" not in item) else None


def token_records(
    item: dict[str, Any], keys: tuple[str, str], place: str, source: Source
) -> Iterator[Record]:
    source.description = f"JSON, tokens in {keys[0]!r} and tags in {keys[1]!r}"
    words, tags = item[keys[0]], item[keys[1]]
    if len(words) != len(tags):
        raise DataError(place, f"{len(tags)} tags for {len(words)} tokens. Give each token one.")
    yield from _sentence(words, tags, item.get("text"), place, source)


def spacy_v2_records(item: dict[str, Any], place: str, source: Source) -> Iterator[Record]:
    """One record a sentence, where `spacy.training.converters` would give one a paragraph."""
    source.description = "spaCy v2 JSON"
    for paragraph in objects(item, "paragraphs", place):
        raw, position = str(paragraph.get("raw") or ""), 0
        for sentence in objects(paragraph, "sentences", place):
            tokens = objects(sentence, "tokens", place)
            words = [token.get("orth") for token in tokens]
            start = position
            if starts := locate_words(list(map(str, words)), raw, position):
                position = starts[-1] + len(str(words[-1]))
            tags = [token.get("ner") or None for token in tokens]
            yield from _sentence(words, tags, raw[start:position], place, source)


def objects(item: dict[str, Any], key: str, place: str) -> list[dict[str, Any]]:
    """The list of objects under a key; empty if there is none."""
    values = item.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise DataError(place, f"{key!r} is {quote(values)}. It should be a list of objects.")
    return values


def _sentence(
    words: list[Any], tags: list[Any], text: object, place: str, source: Source
) -> Iterator[Record]:
    for word in words:
        if not isinstance(word, str):
            raise DataError(place, f"the token {quote(word)} is not a string. Put it in quotes.")
    if not words:
        yield Record(place, "")
    elif len(words) > 1 or not DOCSTART.match(words[0]):
        original = text if isinstance(text, str) else None
        yield source.tagged(words, tags, [place] * len(words), original)
