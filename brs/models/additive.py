"""The inputs of models whose logits are a sum of one term per feature: MNL and naive Bayes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Index
from brs.kernels import kernel

Floats32 = NDArray[np.float32]
Mask = NDArray[np.bool_]

# Both kernels take all members at once, so that a tile of rows is fetched into the cache only once.
_ROWS_IN_CACHE = 512
_ROWS_AT_ONCE = 8


@kernel()
def _add_products(values: Floats32, used: Mask, coef: Floats32, out: Floats32) -> None:
    columns = np.empty(len(values), np.int64)
    for start in range(0, values.shape[1], _ROWS_IN_CACHE):
        tile = slice(start, start + _ROWS_IN_CACHE)
        for member in range(len(used)):
            for k in range(len(out)):
                total, weights, count = out[k, member, tile], coef[k, member], 0
                for column in range(len(values)):
                    columns[count] = column
                    count += used[member, column] & (weights[column] != 0)
                for at in range(0, count - 3, 4):
                    a, b, c, d = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
                    xa, xb, xc, xd = values[a, tile], values[b, tile], values[c, tile], values[d, tile]
                    wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
                    for row in range(len(total)):
                        total[row] += (wa * xa[row] + wb * xb[row]) + (wc * xc[row] + wd * xd[row])
                for a in columns[count - count % 4 : count]:
                    xa, wa = values[a, tile], weights[a]
                    for row in range(len(total)):
                        total[row] += wa * xa[row]


@kernel()
def _add_lookups(bins: NDArray[np.uint32], table: Floats32, out: Floats32) -> None:
    """`table` has a row per bin and `out` a row per member and class, so that a bin adds to all at once."""
    totals = np.empty((_ROWS_AT_ONCE, len(out)), np.float64)
    for start in range(0, bins.shape[1], _ROWS_AT_ONCE):
        size = min(_ROWS_AT_ONCE, bins.shape[1] - start)
        totals[:] = 0
        for f in range(
            0, len(bins) - 3, 4
        ):  # Four at a time, since writing the totals is what takes longest.
            for row in range(size):
                at = start + row
                a, b, c, d = bins[f, at], bins[f + 1, at], bins[f + 2, at], bins[f + 3, at]
                for i in range(len(out)):
                    totals[row, i] += (table[a, i] + table[b, i]) + (table[c, i] + table[d, i])
        for f in range(len(bins) - len(bins) % 4, len(bins)):
            for row in range(size):
                a = bins[f, start + row]
                for i in range(len(out)):
                    totals[row, i] += table[a, i]
        for i in range(len(out)):
            for row in range(size):
                out[i, start + row] += totals[row, i]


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

    def add_terms(self, features: Mask, coef: Floats32, out: Floats32) -> None:
        """Add to each member's logits the terms of its `features`, a mask of shape (members, features).

        `coef` has shape (classes, members, coefficients), and `out` has shape (classes, members, rows).
        """
        used = np.repeat(features, np.diff(self.offsets), axis=1)
        if self.values.dtype == np.float32:
            _add_products(self.values, used, coef, out)
        else:
            # Less their mean over the classes, which changes no probability, the sums lose fewer digits.
            table = np.ascontiguousarray(((coef - coef.mean(axis=0)) * used).reshape(-1, used.shape[1]).T)
            _add_lookups(self.values[features.any(axis=0)], table, out.reshape(-1, self.n_rows))
