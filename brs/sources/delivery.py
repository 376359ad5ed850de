"""Putting scores where they are wanted, all at once or not at all."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from brs.sources.opening import Secrets
from brs.tables.writer import check_destination, write_table


def check_delivery(
    out: str, table: str | None, inputs: Iterable[Path], secrets: Secrets | None = None
) -> None:
    check_destination(Path(out), inputs)


def deliver(
    batches: Iterable[pa.RecordBatch], out: str, table: str | None, secrets: Secrets | None = None
) -> None:
    """If the batches end in an error, the destination stays as it was."""
    write_table(batches, Path(out))
