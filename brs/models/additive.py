"""The inputs of models whose logits are a sum of one term per feature: MNL and naive Bayes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from brs.binning.table import Index

Floats32 = NDArray[np.float32]

_ROWS_IN_CACHE = 1024


@njit(cache=True, nogil=True)
def _add_products(values: Floats32, columns: Index, coef: Floats32, out: Floats32) -> None:
    for start in range(0, values.shape[1], _ROWS_IN_CACHE):
        for k in range(len(out)):
            total = out[k, start : start + _ROWS_IN_CACHE]
            for column in columns:
                own, weight = values[column, start : start + _ROWS_IN_CACHE], coef[k, column]
                for row in range(len(total)):
                    total[row] += weight * own[row]


@njit(cache=True, nogil=True)
def _add_lookups(bins: NDArray[np.uint32], features: Index, coef: Floats32, out: Floats32) -> None:
    for start in range(0, bins.shape[1], _ROWS_IN_CACHE):
        for k in range(len(out)):
            total, lookup = out[k, start : start + _ROWS_IN_CACHE], coef[k]
            for feature in features:
                own = bins[feature, start : start + _ROWS_IN_CACHE]
                for row in range(len(total)):
                    total[row] += lookup[own[row]]


@dataclass(frozen=True)
class Design:
    """Rows' inputs, shape (inputs, rows). Feature f owns the coefficients from `offsets[f]`.

    Float values multiply their coefficients, as in MNL. Integer values, a row of them per feature,
    say which coefficient applies, as in naive Bayes.
    """

    values: NDArray[Any]  # float32 or uint32.
    offsets: Index

    @property
    def n_features(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_rows(self) -> int:
        return self.values.shape[1]

    def columns(self, features: Index) -> Index:
        """The coefficients that belong to some features, in ascending order."""
        chosen = np.zeros(self.n_features, np.bool_)
        chosen[features] = True
        return np.flatnonzero(np.repeat(chosen, np.diff(self.offsets)))

    def take(self, rows: Index | slice) -> "Design":
        part = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        return replace(self, values=np.ascontiguousarray(part))

    def logits(self, features: Index, coef: Floats32, intercept: Floats32) -> Floats32:
        """Shape (classes, rows), from the terms of `features`. `coef` has shape (classes, coefficients)."""
        out = np.empty((len(coef), self.n_rows), np.float32)
        out[:] = intercept[:, None]
        self.add_terms(features, coef, out)
        return out

    def add_terms(self, features: Index, coef: Floats32, out: Floats32) -> None:
        if self.values.dtype == np.float32:
            _add_products(self.values, self.columns(features), coef, out)
        else:
            _add_lookups(self.values, features, coef, out)
