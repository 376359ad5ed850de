"""Columns of text that are still places in one buffer.

Most cells of a table are short numbers, which are read where they stand. Copying each of 15,000 columns
into an array of its own first would take several times as long as the reading.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Index
from brs.kernels import kernel

SPACE, QUOTE, BACKSLASH = 32, 34, 92


@dataclass(frozen=True, eq=False)
class TextColumns(Sequence[pa.Array]):
    """With `at = rows[r] + fields[c]`, the cell in row r and column c ends at `data[bounds[at + 1]]`.

    It starts at `bounds[at]`, or in `delimited` text one byte later, where it may also be in quotes.
    """

    data: NDArray[np.uint8]
    bounds: NDArray[np.int32]
    rows: Index
    fields: Index
    delimited: bool
    aligned: bool = False  # The spaces around a cell only line it up with the others.
    escaped: bool = False  # In quotes, a backslash stands before each quote and backslash.

    @classmethod
    def of(cls, columns: Sequence[pa.Array]) -> "TextColumns":
        """From Arrow string arrays of equal length. A null is an empty cell."""
        text, n_rows = pa.concat_arrays(columns), len(columns[0])
        text = text.fill_null("") if text.null_count else text
        _, offsets, data = text.buffers()
        bounds = np.frombuffer(offsets or b"", np.int32)[text.offset :].copy()
        data = np.frombuffer(data.to_pybytes() if data else b"", np.uint8)
        return cls(data, bounds, np.arange(n_rows), np.arange(len(columns)) * n_rows, delimited=False)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return replace(self, fields=self.fields[key])
        return self._gather(self.rows + self.fields[key])

    def filter(self, rows: NDArray[np.bool_]) -> "TextColumns":
        return replace(self, rows=self.rows[rows])

    def cells(self, numbered: Index) -> pa.Array:
        """The text of cells that are numbered column by column."""
        return self._gather(_places(self.rows, self.fields, numbered))

    def _gather(self, places: Index) -> pa.Array:
        offsets, data = _copy_cells(self.data, self.bounds, places, int(self.delimited), self.escaped)
        text = pa.StringArray.from_buffers(len(places), pa.py_buffer(offsets), pa.py_buffer(data))
        return pc.ascii_trim(text, " ") if self.aligned else text


@kernel()
def _places(rows: Index, fields: Index, numbered: Index) -> Index:
    """`numbered` rises, so the column is followed along instead of found by division."""
    out = np.empty(len(numbered), np.int64)
    column = 0
    for i in range(len(numbered)):
        while numbered[i] >= (column + 1) * len(rows):
            column += 1
        out[i] = fields[column] + rows[numbered[i] - column * len(rows)]
    return out


@kernel()
def _copy_cells(
    data: NDArray[np.uint8], bounds: NDArray[np.int32], places: Index, delimited: int, escaped: bool
) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    size = 0
    for place in places:
        size += bounds[place + 1] - bounds[place]
    offsets, out = np.empty(len(places) + 1, np.int32), np.empty(size, np.uint8)
    filled = offsets[0] = 0
    for i in range(len(places)):
        at, end = bounds[places[i]] + delimited, bounds[places[i] + 1]
        at += delimited == 1 and at + 1 < end and data[at] == SPACE and data[at + 1] == QUOTE
        quoted = delimited == 1 and at < end and data[at] == QUOTE
        at += quoted
        while at < end:
            byte = data[np.uint64(at)]
            at += 1
            if quoted and byte == QUOTE:
                quoted = at < end and data[at] == QUOTE  # Doubled, it stands for itself. Alone, it closes.
                if not quoted:
                    continue
                at += 1
            elif escaped and quoted and byte == BACKSLASH and at < end and data[at] in (QUOTE, BACKSLASH):
                byte = data[at]
                at += 1
            out[np.uint64(filled)] = byte
            filled += 1
        offsets[i + 1] = filled
    return offsets, out
