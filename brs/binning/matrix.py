"""The papers' binary matrix: a column per bin, and in each row a single 1 per variable.

Only the entries outside each variable's *usual* bin are stored. The usual bin's share of a product
follows from the total, so a table that is mostly zeros or blanks costs what its other cells cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.binning import matrix_kernels as kernels
from brs.binning.table import CodedTable, Codes
from brs.binning.variables import runs_to_lookup


def index_type(n_bins: int) -> type[np.unsignedinteger]:
    """Products are bound by the speed of memory, so narrow indices make them nearly twice as fast."""
    return np.uint16 if n_bins <= 1 << 16 else np.uint32


@dataclass(frozen=True)
class BinLayout:
    """Which column of the binary matrix each code of each variable belongs to."""

    code_offsets: Index  # Where each variable starts in `bin_of_code`, and the end of the last.
    bin_of_code: NDArray[np.int32]
    bin_offsets: Index  # Each variable's first column, and the end of the last.
    usual: NDArray[np.int32]  # Each variable's fullest column.

    @classmethod
    def of(cls, table: CodedTable, starts: Sequence[Index] | None = None) -> "BinLayout":
        """The layout of the variables' own bins, or of other runs of codes given by their `starts`."""
        starts = [variable.bin_starts for variable in table.variables] if starts is None else starts
        lookups = [runs_to_lookup(s, v.n_codes) for s, v in zip(starts, table.variables, strict=True)]
        bin_offsets = np.cumsum([0, *map(len, starts)])
        sample = table.codes[:, :: max(table.n_rows // 1000, 1)]  # A near miss costs only time.
        usual = [np.bincount(lookup[codes]).argmax() for lookup, codes in zip(lookups, sample, strict=True)]
        return cls(
            np.cumsum([0, *map(len, lookups)]),
            np.concatenate(
                [lookup + at for lookup, at in zip(lookups, bin_offsets, strict=False)], dtype=np.int32
            ),
            bin_offsets,
            (bin_offsets[:-1] + usual).astype(np.int32),
        )

    @property
    def n_bins(self) -> int:
        return int(self.bin_offsets[-1])

    @property
    def variable_of_bin(self) -> Index:
        return runs_to_lookup(self.bin_offsets[:-1], self.n_bins)

    def bins(self, codes: Codes) -> NDArray[np.int32]:
        """Each cell's column of the binary matrix, shape (variables, rows)."""
        bins = np.empty(codes.shape, np.int32)
        for out, own, offset in zip(bins, codes, self.code_offsets.tolist(), strict=False):
            self.bin_of_code[offset:].take(own, out=out, mode="clip")
        return bins

    def one_hot(self, codes: Codes) -> sp.csr_matrix:
        """The binary matrix in full, for code that needs a SciPy matrix."""
        columns = self.bins(codes).T.ravel()
        starts = np.arange(codes.shape[1] + 1) * len(codes)
        return sp.csr_matrix((np.ones(len(columns)), columns, starts), (codes.shape[1], self.n_bins))

    def matrix(self, codes: Codes, rows: Index | None = None) -> "BinMatrix":
        rows = np.arange(codes.shape[1]) if rows is None else rows
        indptr = np.zeros(len(rows) + 1, np.int64)
        arguments = (codes, rows, self.code_offsets, self.bin_of_code, self.usual)
        kernels.count_entries(*arguments, indptr[1:])
        np.cumsum(indptr, out=indptr)
        indices = np.empty(indptr[-1], index_type(self.n_bins))
        kernels.fill_entries(*arguments, indptr[:-1].copy(), indices)
        return BinMatrix(indptr, indices, self.bin_offsets, self.usual)


@dataclass(frozen=True)
class BinMatrix:
    indptr: Index
    indices: NDArray[np.unsignedinteger]
    bin_offsets: Index
    usual: NDArray[np.int32]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, int(self.bin_offsets[-1])

    def sizes(self) -> Floats:
        """The number of ones in each column."""
        return self.transposed_dot(np.ones((self.shape[0], 1)), np.arange(self.shape[0]))[:, 0]

    def dot(self, weights: Floats, rows: Index) -> Floats:
        """`X[rows] @ weights`, for weights of shape (bins, k)."""
        usual = weights[self.usual]
        relative = weights - np.repeat(usual, np.diff(self.bin_offsets), axis=0)
        out = np.empty((len(rows), weights.shape[1]))
        kernels.gather(self.indptr, self.indices, rows, np.ascontiguousarray(relative), out)
        return out + usual.sum(axis=0)

    def transposed_dot(self, values: Floats, rows: Index) -> Floats:
        """`X[rows].T @ values`, for values of shape (len(rows), k)."""
        out = np.zeros((self.shape[1], values.shape[1]))
        kernels.scatter(self.indptr, self.indices, rows, np.ascontiguousarray(values), out)
        out[self.usual] = values.sum(axis=0) - np.add.reduceat(out, self.bin_offsets[:-1])
        return out
