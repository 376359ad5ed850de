"""Turning a stream of row blocks into whole columns without holding the table in memory."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from brs.tables.cells import Cells, Column
from brs.tables.source import CELLS_PER_BLOCK
from brs.threads import slices

IN_MEMORY_BYTES = 128 << 20


@dataclass(frozen=True)
class _Numbers:
    """Where one block's numbers are: a bit per cell that is not zero, and those cells' values."""

    rows: slice
    bits_at: int
    values_at: NDArray[np.int64]  # Per column, and the end of the last.


class Spool:
    """Coerced cells, kept in memory while they are few and then in a nameless temporary file."""

    def __init__(self) -> None:
        self.n_rows = 0
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        self._numbers: list[_Numbers] = []
        self._words: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._currencies: set[tuple[int, str]] = set()
        self._kept: NDArray[np.bool_] | None = None

    def close(self) -> None:
        self._file.close()

    def append(self, cells: Cells) -> None:
        stored = cells.numbers != 0
        rows = slice(self.n_rows, self.n_rows + stored.shape[1])
        bits = np.packbits(stored, axis=1)
        bits_at, _ = self._write(bits)
        start, _ = self._write(cells.numbers[stored])
        ends = start + 8 * np.cumsum(np.bitwise_count(bits).sum(axis=1, dtype=np.int64))
        self._numbers.append(_Numbers(rows, bits_at, np.concatenate([[start], ends])))
        for column, (word_rows, words) in cells.words.items():
            batch = pa.record_batch({"row": word_rows + rows.start, "word": words})
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, batch.schema) as writer:
                writer.write_batch(batch)
            self._words[column].append(self._write(np.frombuffer(sink.getvalue(), np.uint8)))
        self._currencies |= cells.currencies
        self.n_rows = rows.stop

    def keep(self, rows: NDArray[np.bool_]) -> None:
        """Leave the other rows out of every later read. Call it once, after the last `append`."""
        self._kept, self.n_rows = rows, int(rows.sum())

    def columns(self, count: int) -> Iterator[Column]:
        """Yield the first `count` columns, reading a few at a time."""
        for group in slices(count, max(CELLS_PER_BLOCK // self.n_rows, 1)):
            yield from map(self.read(group).column, range(group.stop - group.start))

    def read(self, columns: slice) -> Cells:
        """All rows of consecutive columns."""
        count = columns.stop - columns.start
        numbers = np.zeros((count, self.n_rows if self._kept is None else len(self._kept)))
        for block in self._numbers:
            n_rows = block.rows.stop - block.rows.start
            width = -(-n_rows // 8)
            bits = self._read(block.bits_at + columns.start * width, block.bits_at + columns.stop * width)
            stored = np.unpackbits(np.frombuffer(bits, np.uint8).reshape(count, width), axis=1, count=n_rows)
            values = self._read(block.values_at[columns.start], block.values_at[columns.stop])
            numbers[:, block.rows][stored.view(np.bool_)] = np.frombuffer(values)
        words = {}
        for column in range(columns.start, columns.stop):
            if column in self._words:
                parts = [
                    pa.ipc.open_stream(self._read(*span)).read_next_batch() for span in self._words[column]
                ]
                table = pa.Table.from_batches(parts)
                words[column - columns.start] = table["row"].to_numpy(), table["word"].combine_chunks()
        signs = frozenset(
            (i - columns.start, s) for i, s in self._currencies if columns.start <= i < columns.stop
        )
        cells = Cells(numbers, words, signs)
        return cells if self._kept is None else cells.filter(self._kept)

    def _write(self, array: NDArray[np.generic]) -> tuple[int, int]:
        start = self._file.seek(0, 2)
        return start, start + self._file.write(array.reshape(-1).view(np.uint8).data)

    def _read(self, start: int, stop: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start)
