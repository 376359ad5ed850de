"""A non-negative logistic stack of logits. Of one model, it is that model's calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.models.scorer import softmax_in_place
from brs.sample import Labels

MAX_ROWS = 200_000
SMALLEST_WEIGHT = 0.1  # A share of the total; below it a member is not worth its scoring time.
SMALLEST_TOTAL = 1e-3  # Where nothing was learnt, scores stay at the base rate but still rank the rows.


@dataclass(frozen=True)
class Stack:
    weights: Floats  # Per model.
    intercept: Floats  # Per class.

    def combine(self, logits: Sequence[NDArray[np.floating]]) -> Floats:
        return sum((weight * part for weight, part in zip(self.weights, logits, strict=True)), self.intercept)


def fit_stack(
    logits: Sequence[NDArray[np.floating]],
    labels: Labels,
    shrinkage: float = 1.0,
    *,
    rows: Index | None = None,
    weights: Floats | None = None,
) -> Stack:
    """Maximum likelihood on `rows`, with a Gaussian prior of precision `shrinkage` on the models' weights.

    `weights` counts each row so many times.
    """
    offered = labels if rows is None else labels.take(rows)
    kept = offered.capped(MAX_ROWS, np.random.default_rng(0))
    rows = kept if rows is None else rows[kept]
    logits, labels = [part[rows] for part in logits], labels.take(rows)
    xi = (offered.counts() / np.maximum(labels.counts(), 1))[labels.y] * (
        1 if weights is None else weights[rows]
    )
    inputs = np.stack([part.T for part in logits], dtype=np.float64)
    inputs -= inputs.mean(axis=1, keepdims=True)
    centres = inputs @ xi / xi.sum()
    inputs -= centres[:, :, None]
    allowed = np.ones(len(logits), np.bool_)
    weights, intercept = _solve(inputs, labels.y, xi, shrinkage, allowed)
    allowed = weights >= min(SMALLEST_WEIGHT * weights.sum(), weights.max())
    if weights[~allowed].any():
        weights, intercept = _solve(inputs, labels.y, xi, shrinkage, allowed)
    if weights.sum() < SMALLEST_TOTAL:
        weights = np.full(len(logits), SMALLEST_TOTAL / len(logits))
    return Stack(weights, intercept - weights @ centres)


def _solve(
    inputs: Floats, y: NDArray[np.int32], xi: Floats, shrinkage: float, allowed: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    from scipy.optimize import minimize  # Slow to import, and not needed for scoring.

    n_models, n_classes, n_rows = inputs.shape
    flat, share, penalty = inputs.reshape(n_models, -1), xi / xi.sum(), shrinkage / xi.sum()
    prior = np.maximum(
        np.bincount(y, share, n_classes), 0.5 / n_rows * (np.bincount(y, minlength=n_classes) == 0)
    )
    prior /= prior.sum()
    observed = inputs[:, y, np.arange(n_rows)] @ share
    # Each parameter is scaled by its curvature near the start, which L-BFGS then need not learn.
    scale = 1 / np.sqrt(np.concatenate([inputs**2 @ share @ (prior * (1 - prior)) + penalty, prior]))

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights, intercept = np.split(scaled * scale, [n_models])
        p = (weights @ flat).reshape(n_classes, n_rows) + intercept[:, None]
        value = softmax_in_place(p) @ share - weights @ observed - prior @ intercept
        p *= share
        slopes = [flat @ p.ravel() - observed + penalty * weights, p.sum(axis=1) - prior]
        return value + penalty * weights @ weights / 2, np.concatenate(slopes) * scale

    start = np.concatenate([allowed / allowed.sum(), np.log(prior)]) / scale
    bounds = [(0, None if free else 0) for free in allowed] + [(None, None)] * n_classes
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8})
    weights, intercept = np.split(found.x * scale, [n_models])
    return weights, intercept
