"""How often the most probable class is the true one, and how far down the list the true one is."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats
from brs.sample import Labels
from brs.threads import slices

BLOCK_CELLS = 1 << 19


@dataclass(frozen=True)
class Confusion:
    matrix: Floats  # The population of each true class (rows) by its most probable one (columns).
    hit_rates: Floats  # Item k - 1 is the share of rows whose true class is among the k most probable.

    @property
    def shares(self) -> Floats:
        return self.matrix.sum(axis=1) / self.matrix.sum()

    @property
    def guessing(self) -> Floats:
        """The hit rates of always naming the k commonest classes."""
        return np.cumsum(np.sort(self.shares)[::-1])


def measure_confusion(labels: Labels, probabilities: Floats) -> Confusion:
    """Of classes that are equally probable the first is preferred, as in the scores' `prediction`."""
    n = labels.n_classes
    matrix, ranks = np.zeros(n * n), np.zeros(n)
    for part in slices(len(labels), BLOCK_CELLS // n):
        own, p = labels.take(part), probabilities[part]
        true = np.take_along_axis(p, own.y[:, None], axis=1)
        ahead = (p > true) | ((p == true) & (np.arange(n) < own.y[:, None]))
        ranks += np.bincount(np.einsum("rk->r", ahead.view(np.uint8)), own.weights, n)
        matrix += np.bincount(own.y * n + p.argmax(axis=1), own.weights, n * n)
    return Confusion(matrix.reshape(n, n), np.cumsum(ranks) / ranks.sum())
