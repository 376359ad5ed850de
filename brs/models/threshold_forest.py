"""scikit-learn's random forest, ordinary or balanced, kept as arrays so that saving it needs no pickle."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from brs.arrays import Floats, Index
from brs.evaluation.importance import out_of_bag_quality, rescored_drops
from brs.kernels import kernel
from brs.models.encodings import Values
from brs.models.scorer import Findings, log_of
from brs.models.search import feature_range, search_m
from brs.sample import Labels
from brs.settings import TreeSettings
from brs.threads import parallel_map, slices

SEARCH_TREES = 100


@kernel()
def _descend(nodes: NDArray[np.int32], thresholds: Floats, values: Values, out: Index) -> None:
    for row in range(len(out)):
        node = 0
        while nodes[node, 0] >= 0:
            node = nodes[node, 1 if values[nodes[node, 0], row] <= thresholds[node] else 2]
        out[row] = nodes[node, 1]


@dataclass(frozen=True)
class Tree:
    nodes: NDArray[np.int32]  # A split's input and its two children; a leaf's -2 and its row of `leaves`.
    thresholds: Floats  # Values up to the threshold go to the first child.
    leaves: NDArray[np.float32]  # Class shares.

    def shares(self, values: Values) -> Floats:
        reached = np.empty(values.shape[1], np.int64)
        _descend(self.nodes, self.thresholds, values, reached)
        return self.leaves.take(reached, axis=0).astype(np.float64)


@dataclass(frozen=True)
class ThresholdForest:
    trees: tuple[Tree, ...]
    correction: Floats  # From the bootstrap samples' class rates to the true ones.

    def logits(self, values: Values) -> Floats:
        def score(rows: slice) -> Floats:
            part = np.ascontiguousarray(values[:, rows])
            even = np.full((part.shape[1], len(self.correction)), 1 / len(self.correction))
            return sum((tree.shares(part) for tree in self.trees), even)  # One even vote rules no class out.

        return log_of(np.concatenate(parallel_map(score, slices(values.shape[1], 4096)))) + self.correction


def grow_forest(
    values: Values,
    labels: Labels,
    settings: TreeSettings,
    rng: np.random.Generator,
    *,
    importance: bool = False,
) -> tuple[ThresholdForest, Findings]:
    """A balanced bootstrap takes as many rows of every class as the median class has, with replacement."""
    by_class = [np.flatnonzero(labels.y == k) for k in np.flatnonzero(labels.counts())]
    size = labels.median_count()
    seeds = rng.integers(2**31, size=settings.n_estimators).tolist()
    by_row = np.ascontiguousarray(values.T)

    def weights(seed: int) -> Index:
        draw = np.random.default_rng(seed).choice
        rows = (
            np.concatenate([draw(c, size) for c in by_class])
            if settings.balanced
            else draw(len(labels), len(labels))
        )
        return np.bincount(rows, minlength=len(labels))

    def grow(m: int, seeds: list[int]) -> tuple[list[Tree], tuple[float, float]]:
        trees = parallel_map(
            lambda seed: _fit_tree(by_row, labels, weights(seed), m, settings.min_leaf, seed), seeds
        )
        votes = np.zeros((len(labels), labels.n_classes))
        for part in slices(len(trees), 16):
            pairs = zip(trees[part], seeds[part], strict=True)
            votes += sum(
                parallel_map(lambda pair: pair[0].shares(values) * (weights(pair[1]) == 0)[:, None], pairs)
            )
        return trees, out_of_bag_quality(labels, log_of(votes) + judged, votes.any(axis=1))

    def drops(unit: tuple[Tree, int]) -> Floats:
        tree, seed = unit
        used, rows = tree.nodes[tree.nodes[:, 0] >= 0, 0], np.flatnonzero(weights(seed) == 0)
        own_rng = np.random.default_rng([seed, 1])
        return rescored_drops(
            lambda v: log_of(tree.shares(v)) + judged,
            values,
            np.arange(len(values)),
            used,
            labels,
            rows,
            own_rng,
        )

    correction = np.log(labels.prior()) * settings.balanced
    # The slides judge the balanced forest by its own votes. With two classes `Judge` does the balancing.
    judged = correction * (labels.n_classes == 2)
    search: dict[int, float] = {}
    if settings.max_features == "search":
        m, _, search = search_m(len(values), lambda m: (None, grow(m, seeds[:SEARCH_TREES])[1][1]))
    else:
        m = feature_range(settings.max_features, len(values))[1]
    trees, (error, _) = grow(m, seeds)
    found = np.array(parallel_map(drops, zip(trees, seeds, strict=True))) if importance else None
    return ThresholdForest(tuple(trees), correction), Findings({"m": m}, error, found, search)


def _fit_tree(by_row: Values, labels: Labels, weights: Index, m: int, min_leaf: int, seed: int) -> Tree:
    fitted = DecisionTreeClassifier(max_features=m, min_samples_leaf=min_leaf, random_state=seed)
    tree = fitted.fit(by_row, labels.y, weights).tree_
    is_leaf = tree.children_left < 0
    first = np.where(is_leaf, np.cumsum(is_leaf) - 1, tree.children_left)
    leaves = np.zeros((np.count_nonzero(is_leaf), labels.n_classes), np.float32)
    leaves[:, fitted.classes_] = tree.value[is_leaf, 0]
    return Tree(
        np.column_stack([tree.feature, first, tree.children_right]).astype(np.int32),
        tree.threshold.copy(),
        leaves,
    )
