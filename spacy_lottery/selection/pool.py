"""The sentences to choose from: a sample of bounded size, without repeats or debris."""

import heapq
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

import regex
from spacy.language import Language
from spacy.tokens import Doc

from spacy_lottery import data
from spacy_lottery.data.errors import quote
from spacy_lottery.training.sentences import split_sentences

_CHARS_PER_WORD = 5
_PASSAGE = 2000  # characters: a longer text is cut before it is sampled
_BREAK = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z])|(?<=[。！？])|\n\s*\n")
_MARKUP = re.compile(r"</\w+>|<\w+ \w+=|&\w+;|[{}\ufffd]|â€")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_ENOUGH = 100  # texts, to tell what is usual
_LONG = 60  # tokens: a longer text is offered a sentence at a time


def sentence_keys(texts: Iterable[str], nlp: Language) -> set[bytes]:
    """Of each text, and of each sentence in it."""
    docs = map(nlp.tokenizer, texts)
    return {data.text_key(part.text) for doc in docs for part in (doc, *split_sentences(doc))}


def gold_files(model: Path) -> list[Path]:
    """The clean, dev and test data of the run that `model` lies in, if it does."""
    run = model.resolve().parent
    files = (run / "corpus" / f"{role}.spacy" for role in ("clean", "dev", "test"))
    return (
        list(filter(Path.is_file, files)) if model.is_dir() and (run / "run.json").is_file() else []
    )


def labelled_texts(path: Path, nlp: Language, options: data.ReadOptions) -> list[str]:
    """The texts of labelled data in any format, with those that annotators skipped."""
    texts: list[str] = []
    with suppress(data.DataError):  # column and token files are no raw text
        texts += data.read_texts(path)
    try:
        return texts + [doc.text for doc in data.read_docs(path, nlp, options)]
    except data.DataError:
        if not texts:
            raise
        return texts


def draw_pool(
    texts: Iterable[str],
    nlp: Language,
    excluded: Container[bytes],
    words: int,
    report: data.ReadReport,
) -> list[str]:
    """Distinct sentences of about `words` words in all, drawn evenly from the whole stream."""
    parts = (
        part.text.strip()
        for text in _sample(_passages(texts, excluded, report), _CHARS_PER_WORD * words, report)
        for part in _sentences(nlp.tokenizer(text), excluded)
    )
    pool = []
    for text in data.filter_texts(parts, max_chars=600, report=report):
        if _is_prose(text):
            pool.append(text)
        else:
            report.drop("text is markup, figures or repeated words", quote(text))
    return _typical(pool, report)


def _typical(texts: list[str], report: data.ReadReport) -> list[str]:
    """Gibberish and other languages share far fewer words with the rest than a usual text does."""
    words = [set(_WORD.findall(text.casefold())) for text in texts]
    counts = Counter(word for own in words for word in own)
    shares = [sum(counts[word] > 1 for word in own) / max(len(own), 1) for own in words]
    least = median(shares) / 3 if len(texts) >= _ENOUGH else 0
    for text, share in zip(texts, shares, strict=True):
        if share < least:
            report.drop("text shares hardly a word with the others", quote(text))
    return [text for text, share in zip(texts, shares, strict=True) if share >= least]


def _passages(
    texts: Iterable[str], excluded: Container[bytes], report: data.ReadReport
) -> Iterator[tuple[bytes, str]]:
    for text in texts:
        for passage in _BREAK.split(text) if len(text) > _PASSAGE else [text]:
            if len(passage) > _PASSAGE:
                report.drop(f"text has no sentence break in {_PASSAGE} characters", "")
            elif (key := data.text_key(passage)) not in excluded:
                yield key, passage


def _sample(keyed: Iterable[tuple[bytes, str]], room: int, report: data.ReadReport) -> list[str]:
    """Those with the highest keys: a random draw, in which repeats fall together."""
    heap: list[bytes] = []
    kept: dict[bytes, str] = {}
    floor = b""
    for key, text in keyed:
        if key > floor and key not in kept:
            heapq.heappush(heap, key)
            kept[key] = text
            room -= len(text)
            while room < 0 and len(heap) > 1:
                floor = heapq.heappop(heap)
                room += len(kept.pop(floor))
    if floor:
        report.note(f"Choosing from a random {len(kept)} texts. --pool sets how much is read.")
    return [kept[key] for key in sorted(kept)]


def _sentences(doc: Doc, excluded: Container[bytes]) -> list[Doc]:
    parts = split_sentences(doc)
    new = [part for part in parts if data.text_key(part.text) not in excluded]
    return [doc] if len(doc) <= _LONG and len(new) == len(parts) else new


def _is_prose(text: str) -> bool:
    """A model is unsure of debris too, but learns nothing from its labels."""
    words = text.split()
    letters = sum(map(len, _WORD.findall(text)))
    addresses = sum(len(word) for word in words if "://" in word or "@" in word)
    return (
        letters - addresses >= 0.6 * sum(map(len, words))
        and len(set(words)) >= 0.4 * len(words)
        and not _MARKUP.search(text)
    )
