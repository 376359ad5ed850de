"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from brs.errors import InputError
from brs.tables.source import Block, DecimalMark, check_row_count, clean_header, rows_per_block


class ParquetFile:
    """One Parquet file."""

    def __init__(self, path: Path, decimal: DecimalMark | None = None) -> None:
        self.decimal: DecimalMark = decimal or "."  # For numbers that are stored as text.
        self.path = path
        self.name = path.name
        with self._opened() as file:
            check_row_count(file.metadata.num_rows, path)
            # pandas stores a nameless index as a column, which is no part of the table.
            stored = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        self.columns = clean_header(stored, self.name)
        self._stored = dict(zip(self.columns, stored, strict=True))

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        stored = [self._stored[name] for name in columns]
        first_row = 1
        with self._opened() as file:
            distinct = list(dict.fromkeys(stored))
            for batch in file.iter_batches(rows_per_block(len(columns)), columns=distinct, use_threads=False):
                yield Block(batch.select(stored).columns, self.name, first_row, self.decimal)
                first_row += batch.num_rows

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            # In nanoseconds, Spark's and Hive's 9999-12-31 would overflow into 1816.
            with pq.ParquetFile(self.path, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
                yield file
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"Cannot read {self.name} as Parquet: {error}") from None
