"""BinaryRF and the random forest, ordinary or balanced."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from brs import threads
from brs.arrays import Floats
from brs.binning.cuts import quantile_edges
from brs.estimators.bagged import BaggedClassifier
from brs.estimators.base import RandomState, SparseInput, dense, labels_of, rng_of, settings_of
from brs.models import bitset_forest, threshold_forest
from brs.models.scorer import Findings
from brs.models.search import feature_range
from brs.settings import ForestSettings, TreeSettings

THRESHOLD_BINS = 16


class BinaryRandomForest(SparseInput, BaggedClassifier):
    """Decision trees on bit sets, `n_trees` for each of `n_sets` balanced random sets.

    The defaults are the paper's. A column that is not binary becomes a bit for each of about 15 quantiles.

    Parameters
    ----------
    n_sets, positive_share, k : RS(alpha, beta, m), as in `BalancedRandomSets`.
    n_trees : trees per set.
    max_features : bits tried at a split: a count, a share, "sqrt", or a range to draw from.
    max_depth, min_rows, min_improvement : a node is not split at this depth, with fewer rows, or if the best
        split removes less than this share of its Gini impurity.
    importance : measure what `BaggedClassifier` lists.
    random_state, n_jobs : the seed, and threads (by default all cores).
    """

    def __init__(
        self,
        *,
        n_sets: int = 100,
        n_trees: int = 400,
        max_features: int | float | str | tuple[int, int] | None = (12, 17),
        max_depth: int = 14,
        min_rows: int = 100,
        min_improvement: float = 0.001,
        positive_share: float = 0.9,
        k: float = 1.0,
        importance: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_sets = n_sets
        self.n_trees = n_trees
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_rows = min_rows
        self.min_improvement = min_improvement
        self.positive_share = positive_share
        self.k = k
        self.importance = importance
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, y = validate_data(self, X, y, accept_sparse="csr")
        values = dense(values)
        self.classes_, labels = labels_of(y)
        binary = ((values == 0) | (values == 1)).all(axis=0)
        cuts = [[0.5] if flag else _thresholds(column) for flag, column in zip(binary, values.T, strict=True)]
        self._columns, self._cuts = (
            np.repeat(np.arange(len(cuts)), list(map(len, cuts))),
            np.concatenate(cuts),
        )
        bits = self._bits(values)
        settings = settings_of(
            self,
            ForestSettings,
            max_features=feature_range(self.max_features, len(bits)),
            max_rows=10**9,
        )
        with threads.budget(self.n_jobs):
            grown = bitset_forest.grow_forest(bits, labels, settings, rng_of(self.random_state))
            self._forest = grown.forest
            self._record(grown.findings(bits, self._columns, labels) if self.importance else Findings())
        return self

    def _logits(self, X: Any) -> Floats:
        return self._forest.logits(
            self._bits(dense(validate_data(self, X, reset=False, accept_sparse="csr")))
        )

    def _bits(self, values: np.ndarray) -> bitset_forest.Bits:
        chosen = values if len(self._columns) == values.shape[1] else values[:, self._columns]
        return np.ascontiguousarray((chosen > self._cuts).T)


class RandomForest(SparseInput, BaggedClassifier):
    """Breiman's forest of scikit-learn's trees, or the slides' balanced forest, with a search over m.

    Parameters
    ----------
    n_estimators : trees.
    max_features : m, the features tried at a split: a count, a share, "sqrt", or "search" by out-of-bag wPCC.
    balanced : give every tree as many rows of each class. Probabilities are still at the true class rates.
    min_leaf : fewest rows in a leaf.
    importance : measure what `BaggedClassifier` lists.
    random_state, n_jobs : the seed, and threads (by default all cores).

    Attributes
    ----------
    max_features_, search_ : the m that was used, and the out-of-bag wPCC of each m that was tried.
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        max_features: int | float | str = "sqrt",
        balanced: bool = False,
        min_leaf: int = 1,
        importance: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.balanced = balanced
        self.min_leaf = min_leaf
        self.importance = importance
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        self.classes_, labels = labels_of(y)
        settings, rng = settings_of(self, TreeSettings), rng_of(self.random_state)
        with threads.budget(self.n_jobs):
            self._forest, findings = threshold_forest.grow_forest(
                dense(values).T.copy(), labels, settings, rng, importance=self.importance
            )
        self._record(findings)
        return self

    def _logits(self, X: Any) -> Floats:
        values = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float32)
        return self._forest.logits(dense(values).T.copy())


def _thresholds(column: np.ndarray) -> Floats:
    values, counts = np.unique(column.astype(np.float64), return_counts=True)
    return quantile_edges(values, counts, THRESHOLD_BINS) if len(values) > 1 else values
