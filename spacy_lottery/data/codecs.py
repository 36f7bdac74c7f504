"""Cheap saving and loading of span groups and user data."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from srsly.msgpack import msgpack_decoders, msgpack_encoders


@contextmanager
def cached_codecs() -> Iterator[None]:
    """Within the block, srsly looks up its msgpack codecs once.

    Otherwise it scans every installed entry point for each span group of each document, which
    takes longer than all the rest of reading or labelling it.
    """
    registries = (msgpack_encoders, msgpack_decoders)
    originals = [registry.get_all for registry in registries]
    for registry in registries:
        registry.get_all = cache(registry.get_all)
    try:
        yield
    finally:
        for registry, original in zip(registries, originals, strict=True):
            registry.get_all = original
