import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import brs

# Each with small settings, and a parameter to search over.
CASES = [
    (brs.PropensityClassifier(preset="fast", n_jobs=1), {"models": [["rlr"], ["rnb", "rmnl"]]}),
    (brs.Binarizer(), {"n_bins": [4, 8]}),
    (brs.MDLDiscretizer(), {}),
    (brs.RLRClassifier(), {"phi": [0.01, 1.0]}),
    (brs.BalancedRandomSets(n_sets=5), {"k": [1, 2]}),
    (brs.BalancedRandomSets(LinearSVC(), n_sets=5), {"estimator__C": [0.1, 1]}),
    (brs.MeanVarianceSelector(n_sets=5), {"n_bins": [2, 4]}),
    (brs.BinaryRandomForest(n_sets=4, n_trees=5), {"max_features": [2, "sqrt"]}),
    (brs.RandomForest(10), {"balanced": [False, True]}),
    (brs.LogitBoost(50), {"depths": [(2,), (3,)]}),
    (brs.MultinomialLogit(), {"C": [0.1, 1]}),
    (brs.RandomMultinomialLogit(10), {"max_features": [2, 0.8, (2, 4)]}),
    (brs.NaiveBayes(), {"alpha": [0.5, 1]}),
    (brs.RandomNaiveBayes(10), {"best_share": [0.5, 1]}),
    (brs.RBFSVM(c=(1.0,), gamma=(0.3, 1.0)), {"max_rows": [100, 200]}),
    (brs.OneVariableSmoother(n_sets=5), {"n_sets": [5, 10]}),
]
IDS = [type(estimator).__name__ for estimator, _ in CASES]


def test_every_exported_estimator_is_checked():
    exported = {name for name in brs.__all__ if isinstance(getattr(brs, name), type)}
    assert {name for name in exported if issubclass(getattr(brs, name), BaseEstimator)} == set(IDS)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [estimator for estimator, _ in CASES], ids=IDS)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: str(r["exception"])[:200] for r in results if r["status"] == "failed"}
    assert failed == {}


@pytest.mark.parametrize(("estimator", "grid"), CASES, ids=IDS)
def test_pipeline_grid_search_and_clone(estimator, grid):
    X, y = make_classification(400, 6, n_informative=3, n_clusters_per_class=1, class_sep=2, random_state=0)
    estimator = clone(estimator)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    last = [] if is_classifier(estimator) else [LogisticRegression()]
    pipeline = make_pipeline(StandardScaler(), estimator, *last)
    grid = {f"{pipeline.steps[1][0]}__{key}": values for key, values in grid.items()}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise").fit(X, y)
    assert search.best_score_ > 0.9
    np.testing.assert_allclose(
        clone(search.best_estimator_).fit(X, y).predict_proba(X), search.predict_proba(X)
    )
