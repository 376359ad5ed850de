"""Multinomial logit by L-BFGS, with the loss and penalty of scikit-learn's `LogisticRegression`."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from brs.arrays import Floats, Index
from brs.models.additive import Design, Floats32
from brs.models.ensemble import Member
from brs.models.scorer import softmax_in_place
from brs.sample import Labels
from brs.threads import slices

# BLAS multiplies matrices of up to about this many products in place. Larger ones it first copies,
# which for so few classes takes longer than the multiplication.
TILE_PRODUCTS = 150_000


class LogitLearner:
    """Fits members on one design, whose columns should be centred.

    All members share one Gram matrix. Its Cholesky factor on a member's columns whitens them, after which
    correlated inputs take about as few steps as independent ones.
    """

    def __init__(self, design: Design, labels: Labels, l2: float = 1.0, tol: float = 1e-4) -> None:
        self.design, self.labels, self.l2, self.tol = design, labels, l2, tol
        self._row_weights = labels.weights_within_classes()
        blocks = (design.values[:, rows].astype(np.float64) for rows in slices(design.n_rows, 8192))
        self._gram = sum((block @ block.T for block in blocks), np.zeros((1, 1))) / design.n_rows

    def fit(self, features: Index, weights: Index) -> Member:
        from scipy.optimize import minimize  # Slow to import, and not needed for scoring.

        columns, rows = self.design.columns(features), np.flatnonzero(weights)
        counts = weights[rows] * self._row_weights[rows]
        n_classes, n = self.labels.n_classes, counts.sum()
        tile = min(max(TILE_PRODUCTS // (n_classes * (len(columns) + 1)) // 64, 1) * 64, len(rows))
        share = np.pad(counts / n, (0, -len(rows) % tile)).astype(np.float32)
        rows = np.pad(rows, (0, -len(rows) % tile))  # The last tile is filled with rows of no weight.
        y = self.labels.y[rows]
        # The last input is the intercept's.
        x = np.ones((len(rows) // tile, len(columns) + 1, tile), np.float32)
        for i, column in enumerate(columns):
            x[:, i] = self.design.values[column].take(rows).reshape(-1, tile)

        def tiled(by_class: Floats32) -> Floats32:
            return by_class.reshape(len(by_class), -1, tile).transpose(1, 0, 2)

        def times_inputs(by_class: Floats32) -> Floats:
            return (tiled(by_class) @ x.mT).sum(axis=0, dtype=np.float64)

        # Two classes have one free row of coefficients; the first class's logit stays 0.
        free = slice(int(n_classes == 2), n_classes)
        truth = np.zeros((n_classes, len(rows)), np.float32)
        truth[y, np.arange(len(rows))] = share
        observed = times_inputs(truth[free])
        prior = np.maximum(truth.sum(axis=1, dtype=np.float64), 0.5 / n)
        penalty = np.append(np.full(len(columns), self.l2 / n), 0.0)
        curvature = (prior * (1 - prior))[free, None] + 1e-6
        whitener = self._whitener(columns, penalty[0] / curvature.mean())
        start = np.zeros_like(observed)
        start[:, -1] = np.log(prior / prior[0] if n_classes == 2 else prior)[free]
        scale = 1 / np.sqrt(curvature)

        def coefficients(point: Floats) -> Floats:
            return start + scale * point.reshape(start.shape) @ whitener

        def loss(point: Floats) -> tuple[float, Floats]:
            w = coefficients(point)
            p = np.zeros_like(truth)
            np.matmul(w.astype(np.float32), x, out=tiled(p[free]))
            value = (softmax_in_place(p) * share).sum(dtype=np.float64) - (w * observed).sum()
            p[free] *= share
            gradient = times_inputs(p[free]) - observed + penalty * w
            return value + (penalty * w * w).sum() / 2, (scale * gradient @ whitener.T).ravel()

        options = {"ftol": self.tol, "gtol": self.tol, "maxiter": 200}
        w = coefficients(minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options).x)
        coef = np.zeros((n_classes, len(self.design.values)), np.float32)
        intercept = np.zeros(n_classes, np.float32)
        coef[free, columns], intercept[free] = w[:, :-1], w[:, -1]
        return Member(features, coef, intercept)

    def _whitener(self, columns: Index, ridge: float) -> Floats:
        gram = np.eye(len(columns) + 1)
        gram[:-1, :-1] = self._gram[np.ix_(columns, columns)]
        gram[np.diag_indices(len(columns))] += ridge + 1e-6 * gram.diagonal()[:-1] + 1e-12
        return solve_triangular(cholesky(gram, lower=True), np.eye(len(gram)), lower=True)
