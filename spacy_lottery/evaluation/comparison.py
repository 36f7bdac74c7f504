"""One labelling against another, when their documents may differ in order and number."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from spacy_lottery.evaluation.scores import Tally, judge, mentions


class Comparison:
    """Holds the gold documents, and scores others as they stream past.

    Documents are paired by their text, white space aside. Repeats of a text are paired in order.
    """

    def __init__(self, gold: Iterable[Doc], docs: Iterable[Doc] = ()) -> None:
        self.n_extra = 0
        self._waiting: dict[str, deque[Doc]] = defaultdict(deque)
        self._last: dict[str, Doc] = {}
        self._pairs: list[tuple[Doc, Doc]] = []
        for doc in gold:
            self._waiting[_key(doc)].append(doc)
        for doc in docs:
            self.add(doc)

    def add(self, doc: Doc) -> None:
        key = _key(doc)
        if self._waiting.get(key):
            gold = self._waiting[key].popleft()
            # A stream renews its vocabulary, and one kept doc would keep all of the old one.
            doc = doc if doc.vocab is gold.vocab else _copy(doc, gold.vocab)
            self._pairs.append((doc, gold))
            self._last[key] = doc
        else:
            self.n_extra += 1

    def pairs(self) -> Iterator[tuple[Doc, Doc]]:
        """(predicted, gold). A text that gold repeats more often is scored again each time."""
        yield from self._pairs
        for key, doc in self._last.items():
            yield from ((doc, gold) for gold in self._waiting[key])

    def unpaired(self) -> list[Doc]:
        """The gold documents whose text never came."""
        return [doc for key, docs in self._waiting.items() if key not in self._last for doc in docs]

    def spans(self, source: str | None = None) -> Iterator[tuple[Iterable[Span], Doc]]:
        """For each pair, the entities or one source's spans at the gold offsets, and the gold."""
        for doc, gold in self.pairs():
            yield _onto(doc.ents if source is None else doc.spans.get(source, ()), doc, gold), gold

    def tally(self, source: str | None = None, paired_only: bool = False) -> Tally:
        """Count the entities, or one source's spans. Those of unpaired gold count as missed."""
        tally = Tally()
        for spans, gold in self.spans(source):
            tally.add(spans, gold)
        for gold in () if paired_only else self.unpaired():
            tally.add((), gold)
        return tally

    def false_hits(self, source: str) -> Counter[tuple[str, str]]:
        """How often each (text, label) of a source is not a gold entity."""
        wrong = Counter[tuple[str, str]]()
        for spans, gold in self.spans(source):
            judged = judge(mentions(spans), gold)
            correct = set(judged.correct)
            for hit in judged.predicted:
                if hit not in correct:
                    wrong[" ".join(judged.text[hit.start : hit.end].split()), hit.label] += 1
        return wrong


def _key(doc: Doc) -> str:
    return "".join(doc.text.split())


def _copy(doc: Doc, vocab: Vocab) -> Doc:
    copy = Doc(vocab, [token.text for token in doc], [bool(token.whitespace_) for token in doc])
    copy.set_ents([Span(copy, ent.start, ent.end, ent.label_) for ent in doc.ents])
    for name, group in doc.spans.items():
        copy.spans[name] = [Span(copy, span.start, span.end, span.label_) for span in group]
    return copy


def _onto(spans: Iterable[Span], doc: Doc, gold: Doc) -> Iterable[Span]:
    """The same spans at the character offsets of the gold text."""
    if doc.text == gold.text:
        return spans
    ours, theirs = (
        [at for at, char in enumerate(each.text) if not char.isspace()] for each in (doc, gold)
    )
    characters = Doc(gold.vocab, list(gold.text), [False] * len(gold.text))
    moved = []
    for span in spans:
        inside = theirs[bisect_left(ours, span.start_char) : bisect_left(ours, span.end_char)]
        if inside:
            moved.append(Span(characters, inside[0], inside[-1] + 1, span.label_))
    return moved
