import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import brs
from brs.models.bitset_forest import class_shares, grow_forest
from brs.models.tree_scoring import LEAF
from brs.sample import Labels
from brs.settings import ForestSettings


def table(n_classes, n_rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    bits = rng.random((20, n_rows)) < rng.uniform(0.1, 0.6, (20, 1))
    effects = rng.normal(0, 1.5, (n_classes, 6)) @ bits[:6] + 2 * np.eye(n_classes)[1][:, None] * (
        bits[6] ^ bits[7]
    )
    y = (effects + rng.gumbel(size=(n_classes, n_rows))).argmax(axis=0).astype(np.int32)
    return bits, Labels(y, n_classes)


def impurity(y):
    return len(y) - (np.bincount(y) ** 2).sum() / max(len(y), 1)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_every_split_and_leaf_agrees_with_a_naive_count(n_classes):
    bits, labels = table(n_classes)
    settings = ForestSettings(
        n_sets=1, n_trees=2, max_features=(20, 20), max_depth=6, min_rows=25, min_improvement=0.01
    )
    grown = grow_forest(bits, labels, settings, np.random.default_rng(0))
    nodes, leaves = iter(grown.forest.trees.nodes), iter(grown.forest.trees.leaves.T)
    expected = np.zeros((len(labels), n_classes))

    def check(rows, everyone, depth):
        feature, y = next(nodes), labels.y[rows]
        gains = np.array([impurity(y) - impurity(y[bit[rows]]) - impurity(y[~bit[rows]]) for bit in bits])
        splits = depth < 6 and len(rows) >= 25 and gains.max() > max(0.01 * impurity(y), 1e-9)
        assert (feature != LEAF) == splits
        if not splits:
            shares = np.bincount(y, minlength=n_classes) / len(y)
            np.testing.assert_allclose(next(leaves), shares[1:], atol=1e-6)
            expected[everyone] += shares / 2
            return
        assert gains[feature] == pytest.approx(gains.max())
        for side in (~bits[feature], bits[feature]):
            check(rows[side[rows]], everyone[side[everyone]], depth + 1)

    for _ in range(2):
        check(grown.sets[0].rows, np.arange(len(labels)), 0)
    assert len(grown.forest.trees.nodes) > 20
    assert next(nodes, None) is None
    np.testing.assert_allclose(class_shares(grown.forest.trees, bits), expected, atol=1e-6)


def test_trees_that_outgrow_the_buffer_are_all_kept():
    bits, labels = table(2)
    settings = ForestSettings(n_sets=1, n_trees=600, min_rows=2, min_improvement=0)
    trees = grow_forest(bits, labels, settings, np.random.default_rng(0)).forest.trees
    assert trees.leaves.size > 30_000
    assert 2 * trees.leaves.size - len(trees.nodes) == len(trees) == 600


def test_it_ranks_as_well_as_scikit_learns_forest_and_finds_what_matters():
    bits, labels = table(2, 6000)
    X, y = bits.T, labels.y
    ours = brs.BinaryRandomForest(
        n_sets=20, n_trees=20, max_features="sqrt", min_rows=30, importance=True, random_state=0
    )
    rival = RandomForestClassifier(200, min_samples_split=30, random_state=0)
    aucs = [
        roc_auc_score(y[4000:], m.fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1])
        for m in (ours, rival)
    ]
    assert aucs[0] > aucs[1] - 0.01
    assert ours.oob_error_ == pytest.approx(1 - ours.score(X[4000:], y[4000:]), abs=0.03)
    assert set(ours.importance_table_.index[:3]) <= set(range(8))
