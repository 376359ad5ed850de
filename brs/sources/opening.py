"""A job's table, wherever it is, as files that can be read more than once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from brs.job import Reading
from brs.tables.parts import FileTable

Secrets = Callable[[str], str]  # From a secret's name to its value.


@contextmanager
def open_table(reading: Reading, secrets: Secrets | None = None) -> Iterator[FileTable]:
    yield FileTable(
        reading.data, reading.encoding, reading.decimal, sheet=reading.sheet, latest=reading.latest
    )
