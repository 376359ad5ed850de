"""Contributions of the RBF SVM. The log of each support vector's kernel adds up one term per variable."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from brs.arrays import Floats
from brs.binning.table import Codes
from brs.explain.secants import exp_slope, min_slopes
from brs.explain.typical import Typical
from brs.models.kernel_machine import NEVER_SEEN
from brs.threads import slices

if TYPE_CHECKING:
    from brs.models.svm import EncodedMachine

QUANTILES = 128
KERNEL_CELLS = 1_000_000


class MachinePart:
    def __init__(self, scorer: "EncodedMachine", typical: Typical) -> None:
        self._encoding, self._margins = scorer.encoding, scorer.machine.margins
        self._slope = scorer.machine.calibration.weights[0]
        margins, owners = self._margins, scorer.encoding.variables
        self._variables, self._starts = np.unique(owners, return_index=True)
        made_up = scorer.encoding.apply(typical.rows(QUANTILES)).T
        # Per support vector and variable: the log of the mean factor that the variable gives the kernel.
        logs = np.column_stack(
            [
                self._log_mean_kernel(made_up[:, owners == v], margins.support[:, owners == v])
                for v in self._variables
            ]
        )
        self._logs = logs.sum(axis=1)
        self._constants = -margins.gamma * self._by_variable(margins.support**2) - logs
        self._duels = np.exp(self._logs) @ margins.coef + margins.intercept
        # Per class: 1 for the duels in which it is the first, -1 where it is the second.
        self._signs = [(margins.pairs == k) @ np.array([1, -1]) for k in range(margins.n_classes)]
        least = [(s * self._duels)[s != 0].min() if s.any() else NEVER_SEEN for s in self._signs]
        self.reference = scorer.machine.calibration.combine([np.array(least)])

    def attribute(self, codes: Codes, direction: Floats, out: Floats) -> None:
        x = self._encoding.apply(codes).T.astype(np.float64)
        for rows in slices(len(x), max(KERNEL_CELLS // len(self._logs), 1)):
            out[rows, self._variables] += self._shares(x[rows], direction[:, rows])

    def _shares(self, x: Floats, direction: Floats) -> Floats:
        margins, support = self._margins, self._margins.support
        logs = margins.gamma * (2 * x @ support.T - (x**2).sum(axis=1)[:, None] - (support**2).sum(axis=1))
        duels = (np.exp(logs) @ margins.coef + margins.intercept).T
        per_duel = np.zeros(duels.shape)
        for signs, weight in zip(self._signs, self._slope * direction, strict=True):
            if len(own := np.flatnonzero(signs)):
                sign = signs[own, None]
                per_duel[own] += weight * sign * min_slopes(sign * duels[own], signs[own] * self._duels[own])
        per_log = (margins.coef @ per_duel).T * exp_slope(logs, self._logs)
        by_column = margins.gamma * x * (2 * per_log @ support - x * per_log.sum(axis=1, keepdims=True))
        return self._by_variable(by_column) + per_log @ self._constants

    def _by_variable(self, by_column: Floats) -> Floats:
        return np.add.reduceat(by_column, self._starts, axis=1)

    def _log_mean_kernel(self, values: Floats, support: Floats) -> Floats:
        distinct, counts = np.unique(values, axis=0, return_counts=True)
        distances = cdist(support, distinct, "sqeuclidean")
        return logsumexp(-self._margins.gamma * distances, axis=1, b=counts / counts.sum())
