"""`.spacy` files that are written and read a shard at a time.

A DocBin is one zlib stream of columns, which spaCy holds whole. Here each shard's part of each
column is deflated on its own, and an index of the parts is the first key, which spaCy ignores.
The file is still a plain DocBin, and any shard can be read without the rest.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy
import srsly
from spacy.attrs import ENT_IOB, SPACY
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_lottery.data.codecs import cached_codecs
from spacy_lottery.data.errors import DataError

_DOCS, _TOKENS = 256, 50_000  # a shard ends at either
_ATTRS = DocBin(["ORTH", "NORM", "ENT_IOB", "ENT_TYPE"]).attrs  # all would triple the size
_STRING_COLUMNS = numpy.flatnonzero(numpy.array(_ATTRS) != ENT_IOB)
_BINARY = ("tokens", "spaces", "lengths")
_COLUMNS = (*_BINARY, "strings", "cats", "flags", "span_groups", "user_data")
# Of a shard: each column's length in bytes or items, its deflated size, and a checksum of all.
_INDEX = numpy.dtype([("lengths", "<u4", 8), ("sizes", "<u4", 8), ("checksum", "<u4")])
_ZLIB, _LAST_BLOCK = b"\x78\x9c", b"\x03\x00"
_pack = srsly.msgpack_dumps
_START = b"\x8b" + _pack("spacy_lottery.shards.v1") + b"\xc6"  # a map of 11, and its first key
_SETTINGS = _pack({"version": "0.1", "attrs": _ATTRS})[1:]
_NO_USER_DATA = _pack({})
# spaCy checks little of what it loads, so a fault in a DocBin shows as any of these.
DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    struct.error,
    zlib.error,
)


class Shards:
    """A DocBin file. One that another program wrote is a single shard."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._index = self._read_index()
        if self._index is not None:
            sizes = self._index["sizes"].astype(numpy.int64)
            keys = [len(_deflate(key)) for key in _keys(self._index["lengths"].sum(0, "u8"))]
            parts = numpy.vstack([keys, sizes]).T  # in the file's order
            ends = parts.cumsum().reshape(parts.shape) - parts.sum()
            self._starts = (ends - parts)[:, 1:].T - len(_LAST_BLOCK) - 4  # from the file's end

    def __len__(self) -> int:
        return 1 if self._index is None else len(self._index)

    def docs(self, shard: int, vocab: Vocab) -> Iterator[Doc]:
        try:
            docs = DocBin().from_bytes(self._read(shard)).get_docs(vocab)
            while True:
                with cached_codecs():  # not across a yield, where the caller may never come back
                    batch = list(islice(docs, _DOCS))
                if not batch:
                    return
                yield from batch
        except DAMAGE:
            raise self._damaged() from None

    def _read_index(self) -> Any:
        inflater, head = zlib.decompressobj(), b""
        first = end = len(_START) + 4
        with self.path.open("rb") as file:
            try:
                while len(head) < end and (block := file.read(1 << 14)):
                    head += inflater.decompress(block)
                    if not head.startswith(_START):
                        return None
                    end = first + int.from_bytes(head[first - 4 : first])
                index = numpy.frombuffer(head[first:end], _INDEX)
            except ValueError, zlib.error:
                raise self._damaged() from None
        if len(head) < end or index["sizes"].sum(dtype="u8") > self.path.stat().st_size:
            raise self._damaged()
        return index

    def _read(self, shard: int) -> bytes:
        if self._index is None:
            return self.path.read_bytes()
        entry, parts, end = self._index[shard], [], self.path.stat().st_size
        with self.path.open("rb") as file:
            for start, size in zip(self._starts[shard], entry["sizes"], strict=True):
                file.seek(max(0, end + start))
                parts.append(_inflate(file.read(size)))
        if zlib.crc32(b"".join(parts)) != entry["checksum"]:
            raise self._damaged()
        columns = chain.from_iterable(zip(_keys(entry["lengths"]), parts, strict=True))
        return zlib.compress(b"".join([b"\x8a", _SETTINGS, *columns]), 0)

    def _damaged(self) -> DataError:
        problem = "not a spaCy DocBin, or a damaged one. Write it again, or correct its suffix."
        return DataError(f"{self.path}:1", problem)


def write_shards(docs: Iterable[Doc], path: Path) -> int:
    """Return the number of docs. The columns wait in scratch files beside `path`."""
    count, entries = 0, []
    with ExitStack() as stack:
        stack.enter_context(cached_codecs())
        spools = [stack.enter_context(TemporaryFile(dir=path.parent)) for _ in _COLUMNS]
        for message in _messages(docs):
            parts = [message[key] if key in _BINARY else _items(message[key]) for key in _COLUMNS]
            sizes = [spool.write(_deflate(x)) for spool, x in zip(spools, parts, strict=True)]
            entry = [len(message[key]) for key in _COLUMNS], sizes, zlib.crc32(b"".join(parts))
            entries.append(numpy.array(entry, _INDEX).tobytes())
            count += len(message["cats"])
        index = numpy.frombuffer(b"".join(entries), _INDEX)

        def deflated() -> Iterator[bytes]:
            yield _deflate(_START + index.nbytes.to_bytes(4) + index.tobytes() + _SETTINGS)
            keys = _keys(index["lengths"].sum(0, "u8"))
            for key, spool, sizes in zip(keys, spools, index["sizes"].T, strict=True):
                yield _deflate(key)
                spool.seek(0)
                yield from map(spool.read, sizes)

        with path.open("wb") as file:
            file.write(_ZLIB)
            checksum = zlib.adler32(b"")
            for part in deflated():
                file.write(part)
                checksum = zlib.adler32(_inflate(part), checksum)
            file.write(_LAST_BLOCK + checksum.to_bytes(4))
    return count


def _messages(docs: Iterable[Doc]) -> Iterator[dict[str, Any]]:
    """Each shard's columns, as `DocBin.add` fills them but without its nine look-ups a token.

    Each doc is taken in before the next is asked for, since it may live in a memory zone.
    """
    docs = iter(docs)
    while True:
        message: dict[str, Any] = {key: bytearray() if key in _BINARY else [] for key in _COLUMNS}
        strings: dict[int, str] = {}
        for doc in islice(docs, _DOCS):
            _add(doc, message, strings)
            if len(message["spaces"]) >= _TOKENS:
                break
        if not message["cats"]:
            return
        yield message | {"strings": sorted(strings.values())}


def _add(doc: Doc, message: dict[str, Any], strings: dict[int, str]) -> None:
    array: Any = doc.to_array([*_ATTRS, SPACY])
    store = doc.vocab.strings
    message["tokens"] += array[:, :-1].tobytes()
    message["spaces"] += array[:, -1].astype(bool).tobytes()
    message["lengths"] += struct.pack("=i", len(doc))
    message["cats"].append(doc.cats)
    message["flags"].append({"has_unknown_spaces": doc.has_unknown_spaces})
    message["span_groups"].append(doc.spans.to_bytes())
    message["user_data"].append(_pack(doc.user_data) if doc.user_data else _NO_USER_DATA)
    keys = set(array.take(_STRING_COLUMNS, 1).ravel().tolist())
    for group in doc.spans.values():
        for span in group:
            keys.update(key for key in (span.label, span.kb_id, span.id) if key and key in store)
    strings.update({key: store[key] for key in keys if key not in strings})


def _items(values: list[Any]) -> bytes:
    """A msgpack array without its header, so that several can be joined."""
    return _pack(values)[1 if len(values) < 16 else 3 if len(values) < 1 << 16 else 5 :]


def _keys(lengths: Sequence[int]) -> list[bytes]:
    """What stands before each column. Past msgpack's 4 GiB, it is a byte that spaCy refuses."""
    return [
        _pack(key) + struct.pack(">BI", 0xC6 if key in _BINARY else 0xDD, length)
        if length < 1 << 32
        else b"\xc1"
        for key, length in zip(_COLUMNS, lengths, strict=True)
    ]


def _deflate(data: bytes) -> bytes:
    """Short parts are stored as they are, so that their size is the same with any zlib."""
    if len(data) < 32:
        return struct.pack("<BHH", 0, len(data), len(data) ^ 0xFFFF) + data
    deflater = zlib.compressobj(3, wbits=-15)
    return deflater.compress(data) + deflater.flush(zlib.Z_FULL_FLUSH)


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj(-15).decompress(data)
