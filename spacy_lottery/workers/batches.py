"""Running one piece of work over batches of texts, with the same results here and on Ray."""

import pickle
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from spacy.attrs import IS_SPACE
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_lottery.data.codecs import cached_codecs
from spacy_lottery.errors import LotteryError
from spacy_lottery.workers.cluster import Cluster


class Done(NamedTuple):
    """A document for each text, which may be valid only until the next is asked for."""

    docs: Iterable[Doc]
    notes: Any = None  # whatever else the work found out


Work = Callable[[list[str]], Done]


def run_batches(
    work: Work, batches: Iterable[list[str]], cluster: Cluster | None, code: Path | None = None
) -> Generator[Done]:
    """Yield `work(batch)` for each batch, in order. Close it to let go of the cluster.

    Each worker runs the file `code`, and then gets a pickled copy of `work`.
    """
    if cluster is None:
        yield from map(work, batches)
        return
    from ray import cloudpickle

    from spacy_lottery.workers.streaming import map_stream

    with cluster.connect() as workers:
        file = (str(code.resolve()), code.read_bytes()) if code else None
        setup = _Setup(cloudpickle.dumps(work), file)
        with closing(map_stream(map(pickle.dumps, batches), _Worker, setup, workers)) as results:
            yield from map(_unpack, results)


class _Setup(NamedTuple):
    work: bytes
    code: tuple[str, bytes] | None  # its path and content: the worker's machine may lack the file


class _Worker:
    def __init__(self, setup: _Setup) -> None:
        self._setup = setup

    @cached_property
    def _work(self) -> Work:
        """Loaded with the first batch, so that a fault in it comes back as any other does."""
        if self._setup.code:
            path, source = self._setup.code
            module = ModuleType("python_code")
            module.__file__ = path
            exec(compile(source, path, "exec"), vars(module))
        return pickle.loads(self._setup.work)

    def __call__(self, batch: bytes) -> bytes:
        try:
            with cached_codecs():
                docs, notes = self._work(pickle.loads(batch))
                return pickle.dumps((DocBin(store_user_data=True, docs=docs).to_bytes(), notes))
        except (LotteryError, OSError) as error:
            # Raised here, it would be wrapped in a traceback and might overtake an earlier one.
            return pickle.dumps(error)


def _unpack(result: bytes) -> Done:
    if isinstance(value := pickle.loads(result), Exception):
        raise value
    docs, notes = value
    # A new vocabulary for each batch cannot grow. Writers and statistics ask it only for spaces.
    vocab = Vocab(lex_attr_getters={IS_SPACE: str.isspace})
    with cached_codecs():
        return Done(list(DocBin(store_user_data=True).from_bytes(docs).get_docs(vocab)), notes)
