"""Loops over the stored entries of a binary matrix, in compressed sparse row form."""

import numpy as np
from numpy.typing import NDArray

from brs.kernels import kernel

_ROWS_IN_CACHE = 512


@kernel()
def count_entries(
    codes: NDArray[np.uint16],
    rows: NDArray[np.int64],
    code_offsets: NDArray[np.int64],
    bin_of_code: NDArray[np.int32],
    usual: NDArray[np.int32],
    out: NDArray[np.int64],
) -> None:
    for variable in range(len(usual)):
        own, lookup, skipped = codes[variable], bin_of_code[code_offsets[variable] :], usual[variable]
        for i in range(len(rows)):
            out[i] += lookup[own[np.uint64(rows[i])]] != skipped


@kernel()
def fill_entries(
    codes: NDArray[np.uint16],
    rows: NDArray[np.int64],
    code_offsets: NDArray[np.int64],
    bin_of_code: NDArray[np.int32],
    usual: NDArray[np.int32],
    cursors: NDArray[np.int64],
    out: NDArray[np.unsignedinteger],
) -> None:
    for start in range(0, len(rows), _ROWS_IN_CACHE):
        for variable in range(len(usual)):
            own, lookup, skipped = codes[variable], bin_of_code[code_offsets[variable] :], usual[variable]
            for i in range(start, min(start + _ROWS_IN_CACHE, len(rows))):
                column = lookup[own[np.uint64(rows[i])]]
                if column != skipped:
                    out[np.uint64(cursors[i])] = column
                    cursors[i] += 1


@kernel()
def gather(
    indptr: NDArray[np.int64],
    indices: NDArray[np.unsignedinteger],
    rows: NDArray[np.int64],
    weights: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None:
    """out[i] = the sum of `weights` over the entries of `rows[i]`."""
    width = weights.shape[1]
    flat = weights.reshape(-1)
    for i in range(len(rows)):
        entries = indices[indptr[rows[i]] : indptr[rows[i] + 1]]
        if width == 1:
            # Two running sums, so that each addition need not wait for the one before.
            even = flat[entries[-1]] if len(entries) & 1 else 0.0
            odd = 0.0
            for at in range(len(entries) >> 1):
                even += flat[entries[2 * at]]
                odd += flat[entries[2 * at + 1]]
            out[i, 0] = even + odd
        else:
            for k in range(width):
                out[i, k] = 0.0
            for column in entries:
                for k in range(width):
                    out[i, k] += weights[column, k]


@kernel()
def scatter(
    indptr: NDArray[np.int64],
    indices: NDArray[np.unsignedinteger],
    rows: NDArray[np.int64],
    values: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None:
    """Add `values[i]` to `out` at every entry of `rows[i]`."""
    width = values.shape[1]
    flat = out.reshape(-1)
    for i in range(len(rows)):
        entries = indices[indptr[rows[i]] : indptr[rows[i] + 1]]
        if width == 1:
            value = values[i, 0]
            for column in entries:
                flat[column] += value
        else:
            for column in entries:
                for k in range(width):
                    out[column, k] += values[i, k]
