import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import brs


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    X = (rng.random((6000, 200)) < 0.3).astype(float)
    return X, (rng.random(6000) < expit(-3 + X[:, :5] @ [1.2, -1.2, 1, 1, 1])).astype(int)


def test_ratios_are_equation_two_and_gamma_or_a_count_cuts_them(planted):
    by_count = brs.MeanVarianceSelector(n_sets=30, phi=0.01, n_bins=5, random_state=0).fit(*planted)
    w = by_count.coefficients_
    assert w.shape == (30, 200)
    np.testing.assert_allclose(by_count.ratios_, np.abs(w.mean(axis=0)) / w.std(axis=0, ddof=1))
    assert by_count.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]
    by_gamma = brs.MeanVarianceSelector(n_sets=30, phi=0.01, gamma=2, random_state=0).fit(*planted)
    np.testing.assert_array_equal(by_gamma.get_support(), by_count.ratios_ >= 2)


def test_shuffled_labels_keep_the_signal_and_little_else(planted):
    kept = brs.MeanVarianceSelector(n_sets=30, random_state=0).fit(*planted).get_support(indices=True)
    assert set(range(5)) <= set(kept)
    assert len(kept) < 25


def test_the_paper_rates_a_variable_by_the_sum_of_its_ratios(customers):
    X, y = customers.drop(columns=["customer_id", "churn"]), customers["churn"]
    ratings = {}
    for rating in ("max", "sum"):
        method = {"selection": {"rating": rating}}
        model = brs.PropensityClassifier(models=["nb"], method=method, random_state=0).fit(X, y)
        ratings[rating] = model.ratings_.set_index("variable")["rating"]
    assert (ratings["sum"] / ratings["max"]).min() > 1
    assert (ratings["sum"] / ratings["max"])["handset"] > 5  # It has dozens of bins.


def test_one_variable_among_thousands_ranks_first_and_its_curve_is_recovered():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(5000, 2000)).round(2)).add_prefix("v")
    truth = expit(-2.5 + 1.6 * np.sin(2 * X["v1234"]))
    y = rng.random(5000) < truth
    model = brs.OneVariableSmoother(random_state=0).fit(X[:4000], y[:4000])
    assert model.variable_ == "v1234"
    scores = model.predict_proba(X[4000:])[:, 1]
    assert np.abs(scores - truth[4000:]).mean() < 0.025
    assert roc_auc_score(y[4000:], scores) > roc_auc_score(y[4000:], truth[4000:]) - 0.02
