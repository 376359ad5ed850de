import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import brs
from brs.sample import Labels
from brs.selection.random_sets import draw_sets
from brs.settings import SetSettings


def labels_with(*counts, groups=None):
    return Labels(np.repeat(np.arange(len(counts)), counts).astype(np.int32), len(counts), groups)


@pytest.mark.parametrize(("k", "beta"), [(1, 180), (2.5, 450)])
def test_a_set_has_alpha_positives_and_beta_negatives_without_replacement(k, beta):
    labels = labels_with(3000, 200)
    sets = draw_sets(labels, SetSettings(n_sets=25, k=k), np.random.default_rng(0))
    assert len({s.rows.tobytes() for s in sets}) == 25
    for s in sets:
        assert labels.take(s.rows).counts().tolist() == [beta, 180]
        assert len(np.union1d(s.rows, s.left_out)) == len(s.rows) + len(s.left_out)
    assert sorted(np.concatenate([s.left_out for s in sets[:10]])) == list(range(3200))


def test_a_tiny_class_does_not_shrink_the_sets():
    labels = labels_with(500, 500, 2)
    for s in draw_sets(labels, SetSettings(), np.random.default_rng(0)):
        counts = labels.take(s.rows).counts()
        assert counts[0] == counts[1] == 450
        assert counts[2] >= 1


def test_folds_are_stratified_up_to_twenty_and_keep_groups_whole():
    labels = labels_with(1900, 100)
    folds = labels.folds(20, np.random.default_rng(0))
    assert [labels.take(np.flatnonzero(folds == f)).counts().tolist() for f in range(20)] == [[95, 5]] * 20
    groups = np.random.default_rng(1).integers(300, size=2000)
    folds = labels_with(1900, 100, groups=groups).folds(5, np.random.default_rng(0))
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.bincount(folds[1900:]).min() >= 12


@pytest.mark.parametrize(
    "base", [None, LinearSVC(), LogisticRegression(), DecisionTreeClassifier(max_depth=4)]
)
@pytest.mark.parametrize("weights", [[0.95, 0.05], [0.85, 0.1, 0.05]])
def test_any_base_learner_gives_probabilities_at_the_true_rates(base, weights):
    shape = {"n_informative": 4, "n_classes": len(weights), "n_clusters_per_class": 1, "weights": weights}
    X, y = make_classification(8000, 8, **shape, random_state=0)
    p = (
        brs.BalancedRandomSets(base, n_sets=20, random_state=0)
        .fit(X[:4000], y[:4000])
        .predict_proba(X[4000:])
    )
    np.testing.assert_allclose(p.mean(axis=0), np.bincount(y[4000:]) / 4000, atol=0.015)
    assert roc_auc_score(y[4000:] == 1, p[:, 1]) > 0.8
