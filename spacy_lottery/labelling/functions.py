"""A user's own function as a source of weak labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from spacy.tokens import Doc, Span
from spacy.util import registry

from spacy_lottery.errors import LotteryError
from spacy_lottery.labelling.sources import bare_copy, keep_longest

LabellingFunction = Callable[[Doc], Iterable[Span | tuple[int, int, str]] | None]


class FunctionSource:
    """Wraps a function from a Doc to labelled spans, or to (start token, end token, label)."""

    labels: tuple[str, ...] = ()

    def __init__(self, function: LabellingFunction) -> None:
        self._function = function

    def find(self, docs: Sequence[Doc]) -> Iterator[list[Span]]:
        for doc in docs:
            # It gets a copy, as what it writes there must not reach the other sources.
            found = self._function(bare_copy(doc)) or ()
            yield keep_longest([_to_span(item, doc) for item in found])


class RegisteredSource(FunctionSource):
    def __init__(self, name: str) -> None:
        if name not in registry.misc:
            raise LotteryError(
                f"No function is registered as {name!r}. Decorate it with "
                f'@spacy.registry.misc("{name}") and pass its file with --code.'
            )
        super().__init__(registry.misc.get(name))
        self._name = name

    def __reduce__(self) -> tuple[type, tuple[str]]:
        """It travels by name, since the function's globals may be files or connections."""
        return type(self), (self._name,)


def _to_span(item: object, doc: Doc) -> Span:
    if isinstance(item, Span):
        item = item.start, item.end, item.label_
    match item:
        case (int(start), int(end), str(label)) if 0 <= start < end <= len(doc) and label:
            return Span(doc, start, end, label)
    raise LotteryError(
        f"A labelling function gave {item!r} for {doc.text[:60]!r} ({len(doc)} tokens). "
        "Expected a labelled Span or (start token, end token, label)."
    )
