"""Naive Bayes on binned features, with Laplace estimates."""

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Index
from brs.errors import InputError
from brs.kernels import kernel
from brs.models.additive import Design
from brs.models.ensemble import Member
from brs.sample import Labels


@kernel()
def _count(
    bins: NDArray[np.uint32], features: Index, y: NDArray[np.uint32], weights: Index, out: Index
) -> None:
    for feature in features:
        own = bins[feature]
        for row in range(len(own)):
            out[y[row], own[row]] += weights[row]


class BayesLearner:
    def __init__(self, design: Design, labels: Labels, alpha: float = 1.0) -> None:
        if not alpha > 0:
            raise InputError(f"alpha must be above 0, not {alpha!r}.")
        self.design, self.labels, self.alpha = design, labels, alpha
        self._y = labels.y.astype(np.uint32)
        seen = np.zeros((1, design.offsets[-1]), np.int64)
        _count(design.values, np.arange(design.n_features), 0 * self._y, np.ones(len(labels), np.int64), seen)
        self._seen = seen[0] > 0
        self._width = np.repeat(np.add.reduceat(self._seen, design.offsets[:-1]), np.diff(design.offsets))

    def fit(self, features: Index, weights: Index) -> Member:
        counts = np.zeros((self.labels.n_classes, len(self._width)), np.int64)
        _count(self.design.values, features, self._y, weights, counts)
        columns = self.design.columns(features)
        sizes = counts[:, self.design.columns(features[:1])].sum(axis=1)
        coef = np.zeros(counts.shape, np.float32)
        likelihood = (counts[:, columns] + self.alpha) / (sizes[:, None] + self.alpha * self._width[columns])
        # A bin without any rows would favour the smallest class, so it says nothing instead.
        coef[:, columns] = np.log(likelihood) * self._seen[columns]
        return Member(features, coef, np.log(np.maximum(sizes, 0.5) / sizes.sum()).astype(np.float32))
