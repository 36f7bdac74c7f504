"""The sentences most worth annotating, in one call."""

from collections.abc import Iterable

from spacy.language import Language
from spacy.tokens import Doc

from spacy_lottery import data
from spacy_lottery.errors import LotteryError
from spacy_lottery.selection.choosing import choose
from spacy_lottery.selection.doubts import find_doubts
from spacy_lottery.selection.pool import draw_pool, sentence_keys


def suggest(
    nlp: Language,
    texts: Iterable[str],
    n: int = 100,
    *,
    exclude: Iterable[str] = (),
    pool_words: int | None = None,
    report: data.ReadReport | None = None,
) -> list[Doc]:
    """Up to `n` sentences with the model's entities. It reads only a sample of `pool_words`."""
    report = report or data.ReadReport()
    words = pool_words or max(100_000, 200 * n)
    pool = draw_pool(texts, nlp, sentence_keys(exclude, nlp), words, report)
    if not pool:
        raise LotteryError(f"No sentence is left to suggest: all are excluded or unfit.\n{report}")
    docs, doubts = find_doubts(nlp, pool)
    return [docs[index] for index in choose(doubts, list(map(len, docs)), n)]
