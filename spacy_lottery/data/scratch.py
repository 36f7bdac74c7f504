"""Room on disk for what must be remembered of every record."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager


@contextmanager
def scratch_table(definition: str) -> Iterator[sqlite3.Connection]:
    """A database of one table. SQLite keeps 2 MB in memory, and the rest in a nameless file."""
    # A generator that holds this may be resumed by another thread.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        try:
            database.execute(f"CREATE TABLE {definition}")
            yield database
        except sqlite3.OperationalError as error:
            raise OSError(f"cannot use a scratch file ({error}). Check TMPDIR.") from None
