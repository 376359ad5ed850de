"""The models that scikit-learn fits are stored as arrays, and must still score as scikit-learn does."""

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_classification
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import brs
from brs.models import kernel_machine, threshold_forest
from brs.sample import Labels


def table(n_classes, n_rows=600, **options):
    X, y = make_classification(n_rows, 8, n_informative=5, n_classes=n_classes, random_state=0, **options)
    return X.astype(np.float32), Labels(y.astype(np.int32), n_classes)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_margins_come_from_libsvms_duels(n_classes):
    X, labels = table(n_classes)
    X = X.astype(float)
    margins = kernel_machine._fit(X, labels, 2.0, 0.1).of(X)
    weights = "balanced" if n_classes == 2 else None
    duels = (
        SVC(C=2, gamma=0.1, class_weight=weights, decision_function_shape="ovo")
        .fit(X, labels.y)
        .decision_function(X)
    )
    if n_classes == 2:
        np.testing.assert_allclose(margins, np.column_stack([-duels, duels]), atol=1e-9)
    else:
        np.testing.assert_allclose(margins[:, 0], duels[:, :3].min(axis=1), atol=1e-9)
        np.testing.assert_allclose(margins[:, 3], (-duels[:, [2, 4, 5]]).min(axis=1), atol=1e-9)


def test_the_grid_search_finds_a_kernel_that_fits_on_a_stated_subsample():
    X, y = make_circles(3000, noise=0.12, factor=0.5, random_state=0)
    model = brs.RBFSVM(c=(1.0,), gamma=(1e-4, 1.0), search_rows=300, max_rows=500, random_state=0).fit(X, y)
    assert model.best_params_["gamma"] == pytest.approx(0.5)
    assert model.best_params_["rows"] == pytest.approx(500, abs=2)
    assert model.score(X, y) > 0.95


def test_a_stored_tree_scores_as_the_fitted_one():
    X, labels = table(4)
    weights = np.random.default_rng(0).poisson(1, len(X))
    tree = threshold_forest._fit_tree(X, labels, weights, 3, 2, seed=5)
    rival = DecisionTreeClassifier(max_features=3, min_samples_leaf=2, random_state=5).fit(
        X, labels.y, weights
    )
    np.testing.assert_allclose(tree.shares(X.T.copy()), rival.predict_proba(X), atol=1e-6)


def test_the_balanced_forest_searches_m_and_returns_to_the_true_rates():
    X, labels = table(2, 4000, weights=[0.93], class_sep=0.4)
    model = brs.RandomForest(30, balanced=True, max_features="search", min_leaf=20, random_state=0)
    model.fit(X[:2000], labels.y[:2000])
    assert model.search_[model.max_features_] == max(model.search_.values())
    assert model.predict_proba(X[2000:])[:, 1].mean() == pytest.approx(0.07, abs=0.025)
