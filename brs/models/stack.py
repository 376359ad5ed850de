"""A non-negative logistic stack of logits. Of one model, it is that model's calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from brs.binning.matrix import Floats
from brs.models.scorer import softmax_in_place
from brs.sample import Labels

MAX_ROWS = 200_000
SMALLEST_WEIGHT = 0.01  # A share of the total; below it a member is not worth its scoring time.
SMALLEST_TOTAL = 1e-3  # Where nothing was learnt, scores stay at the base rate but still rank the rows.


@dataclass(frozen=True)
class Stack:
    weights: Floats  # Per model.
    intercept: Floats  # Per class.

    def combine(self, logits: Sequence[Floats]) -> Floats:
        return sum((weight * part for weight, part in zip(self.weights, logits, strict=True)), self.intercept)


def fit_stack(logits: Sequence[Floats], labels: Labels, shrinkage: float = 1.0) -> Stack:
    """Maximum likelihood, with a Gaussian prior of precision `shrinkage` on the weights."""
    if len(labels) > MAX_ROWS:
        rows = np.flatnonzero(labels.positions(np.random.default_rng(0)) < MAX_ROWS / len(labels))
        logits, labels = [part[rows] for part in logits], labels.take(rows)
    inputs = np.stack([(part - part.mean(axis=1, keepdims=True)).T for part in logits])
    centres = inputs.mean(axis=2)
    inputs -= centres[:, :, None]
    allowed = np.ones(len(logits), np.bool_)
    weights, intercept = _solve(inputs, labels, shrinkage, allowed)
    allowed = weights >= SMALLEST_WEIGHT * weights.sum()
    if weights[~allowed].any():
        weights, intercept = _solve(inputs, labels, shrinkage, allowed)
    if weights.sum() < SMALLEST_TOTAL:
        weights = np.full(len(logits), SMALLEST_TOTAL / len(logits))
    return Stack(weights, intercept - weights @ centres)


def _solve(inputs: Floats, labels: Labels, shrinkage: float, allowed: np.ndarray) -> tuple[Floats, Floats]:
    n_models, n_classes, n_rows = inputs.shape
    flat = inputs.reshape(n_models, -1)
    prior = labels.prior()
    observed = inputs[:, labels.y, np.arange(n_rows)].sum(axis=1)
    # Each parameter is scaled by its curvature near the start, which L-BFGS then need not learn.
    spread = np.einsum("k,mkn,mkn->m", prior * (1 - prior), inputs, inputs) + shrinkage
    scale = 1 / np.sqrt(np.concatenate([spread / n_rows, prior]))

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights, intercept = np.split(scaled * scale, [n_models])
        p = (weights @ flat).reshape(n_classes, n_rows) + intercept[:, None]
        value = softmax_in_place(p).sum() - weights @ observed - n_rows * prior @ intercept
        slopes = [flat @ p.ravel() - observed + shrinkage * weights, p.sum(axis=1) - n_rows * prior]
        return (value + shrinkage * weights @ weights / 2) / n_rows, np.concatenate(slopes) * scale / n_rows

    start = np.concatenate([allowed / allowed.sum(), np.log(prior)]) / scale
    bounds = [(0, None if free else 0) for free in allowed] + [(None, None)] * n_classes
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8})
    weights, intercept = np.split(found.x * scale, [n_models])
    return weights, intercept
