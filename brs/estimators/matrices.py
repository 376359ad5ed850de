"""A user's matrix of numbers, in the form that the ridge solver is fastest on."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from brs.binning.matrix import BinMatrix, index_type
from brs.selection.ridge import Matrix, PlainMatrix

MIN_ENTRIES = 10_000  # Below this, looking for structure costs more than it saves.


def as_matrix(X: Any) -> Matrix:
    """A `BinMatrix` if X is one-hot (runs of columns with exactly one 1 in every row), else X as it is."""
    if not sp.issparse(X) or X.nnz < MIN_ENTRIES or X.nnz % X.shape[0] or (X.data != 1).any():
        return PlainMatrix(X)
    width = X.nnz // X.shape[0]
    if (np.diff(X.indptr) != width).any():
        return PlainMatrix(X)
    bins = X.indices.reshape(-1, width)
    first, last = bins.min(axis=0), bins.max(axis=0)
    if (first[1:] <= last[:-1]).any():
        return PlainMatrix(X)
    offsets = np.concatenate([[0], first[1:], [X.shape[1]]]).astype(np.int64)
    sizes = np.bincount(bins[:: max(len(bins) // 500, 1)].ravel(), minlength=X.shape[1])
    variable = np.repeat(np.arange(width), np.diff(offsets))
    usual = np.lexsort((-sizes, variable))[offsets[:-1]].astype(np.int32)
    stored = bins != usual
    indptr = np.append(0, np.cumsum(np.count_nonzero(stored, axis=1)))
    return BinMatrix(indptr, bins[stored].astype(index_type(X.shape[1])), offsets, usual)
