import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import brs
from brs.models.catalog import DEFAULT_MODELS, TITLES
from brs.synthetic import telecom_customers

QUICK = {"rf": {"n_estimators": 20}, "svm": {"c": [1.0], "gamma": [0.3], "max_rows": 600}}


def split(table):
    return table.drop(columns=["customer_id", "churn"]), table["churn"]


def fast(**options):
    return brs.PropensityClassifier(preset="fast", random_state=0, **options)


@pytest.fixture(scope="module")
def fitted(customers):
    return brs.PropensityClassifier(random_state=0).fit(*split(customers))


def test_the_default_validates_six_models_honestly_and_gives_true_rates(fitted):
    X, y = split(telecom_customers(20_000, seed=8))
    scores = fitted.predict_proba(X)[:, 1]
    assert tuple(fitted.validation_.index) == DEFAULT_MODELS
    assert fitted.classes_.tolist() == ["no", "yes"]
    assert roc_auc_score(y, scores) == pytest.approx(fitted.model_.validated_auc, abs=0.05)
    assert roc_auc_score(y, scores) > 0.73
    assert scores.mean() == pytest.approx((y == "yes").mean(), abs=0.012)
    assert fitted.selected_[0] == "contract"


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", TITLES)
def test_every_model_learns_and_survives_saving(name, n_classes, customers, tmp_path):
    X, y = split(customers)
    if n_classes == 3:
        y = y.where(X["monthly_fee"] + np.random.default_rng(0).normal(0, 8, len(y)) < 55, "upgrade")
    model = fast(models=[name], method=QUICK).fit(X, y)
    probabilities = model.predict_proba(X)
    assert model.model_.validated_auc > 0.6
    np.testing.assert_allclose(
        probabilities.mean(axis=0), y.value_counts(normalize=True).sort_index(), atol=0.025
    )
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(brs.load(tmp_path / "model").predict_proba(X), probabilities)
    np.testing.assert_allclose(model.predict_proba(X[17:18]), probabilities[17:18], atol=1e-12, rtol=0)


def test_the_same_seed_gives_the_same_model_on_any_number_of_threads(customers):
    X, y = split(customers)
    one, five = (fast(models=list(TITLES), method=QUICK, n_jobs=n).fit(X, y) for n in (1, 5))
    pd.testing.assert_frame_equal(one.validation_, five.validation_, check_exact=True)
    np.testing.assert_array_equal(one.predict_proba(X), five.predict_proba(X))
    other = fast(models=list(TITLES), method=QUICK).set_params(random_state=1).fit(X, y)
    assert not np.array_equal(other.predict_proba(X), one.predict_proba(X))


def test_scores_ignore_column_order_case_and_extras_and_leave_the_frame_alone(fitted, customers):
    before = customers.copy()
    scores = fitted.predict_proba(customers)
    np.testing.assert_array_equal(
        fitted.predict_proba(customers.iloc[::-1, ::-1].rename(columns=str.upper)), scores[::-1]
    )
    pd.testing.assert_frame_equal(customers, before)
    with pytest.raises(brs.InputError, match="no column 'contract'"):
        fitted.predict_proba(customers.drop(columns="contract"))


def test_noise_with_two_percent_positives_scores_at_the_base_rate():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12_000, 20)), rng.permutation(8000) < 160
    for name in DEFAULT_MODELS:
        model = fast(models=[name]).fit(X[:8000], y)
        assert model.model_.validated_auc == pytest.approx(0.5, abs=0.07)
        assert model.predict_proba(X[8000:])[:, 1].mean() == pytest.approx(0.02, abs=0.002)


def test_selection_and_target_encoding_cannot_learn_random_labels():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(300, 5000)).round(1))
    levels = pd.DataFrame(
        {name: rng.integers(600, size=4000).astype(str).astype(object) + "x" for name in "ab"}
    )
    for X, within in [(wide, 0.1), (levels, 0.04)]:
        with pytest.warns(UserWarning, match="Nothing was learnt"):
            aucs = fast().fit(X, rng.random(len(X)) < 0.3).validation_["auc"]
        assert (aucs - 0.5).abs().max() < within


def test_groups_keep_one_customers_rows_from_vouching_for_each_other():
    rng = np.random.default_rng(0)
    person = np.arange(400).repeat(6)
    X, y = rng.normal(size=(400, 6))[person], (rng.random(400) < 0.4)[person]
    X[:, 0] = rng.normal(size=len(X))  # Exact copies would be grouped anyway.
    assert fast().fit(X, y).model_.validated_auc > 0.8
    assert fast().fit(X, y, groups=person).model_.validated_auc < 0.6


def test_missingness_alone_is_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 5)), columns=list("abcde"))
    blank = rng.random(2000) < 0.3
    model = fast().fit(X.assign(c=X["c"].mask(blank)), rng.random(2000) < np.where(blank, 0.6, 0.05))
    assert model.selected_[0] == "c"
    assert model.validation_["auc"].min() > 0.78


def test_the_leak_guards_are_on_for_a_dataframe(customers):
    X, y = customers.drop(columns="churn").assign(gone=customers.churn == "yes"), customers.churn
    with pytest.warns(brs.Notice, match="giving the label away: 'gone'"):
        assert "gone" not in fast().fit(X, y).selected_
    assert fast(guard_leaks=False).fit(X, y).selected_[0] == "gone"


@pytest.mark.parametrize("method", ["predict", "predict_proba", "scores", "contributions"])
def test_scoring_warns_of_an_emptied_or_respelled_column(customers, method):
    X = customers[["contract", "monthly_fee"]]
    call = getattr(fast().fit(X, customers.churn), method)
    for name, value in {"contract": "yearly", "monthly_fee": np.nan}.items():
        with pytest.warns(brs.Notice, match=name) as caught:
            call(X.assign(**{name: value}))
        assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        call(X)


def test_columns_are_ranked_by_what_the_model_relies_on():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": rng.integers(2, size=6000), "tenure": rng.normal(size=6000)})
    model = fast().fit(X, 0.7 * X.flag + 1.5 * X.tenure + rng.logistic(size=6000) > 1)
    assert model.selected_ == model.reliance_.index.tolist() == ["tenure", "flag"]


def test_a_class_of_two_rows_still_gets_a_probability():
    X = np.random.default_rng(0).normal(size=(1002, 4))
    y = np.array([*np.where(X[:1000, 0] > 0, "a", "b"), "c", "c"])
    model = fast(models=list(TITLES), method=QUICK).fit(X, y)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(X, y) > 0.95
    assert 0 < model.predict_proba(X)[:, 2].mean() < 0.01


def test_extreme_values_give_finite_scores_and_spare_the_others_resolution():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y = X[:, 0] + rng.normal(0, 0.5, 2000) > 1
    X[:40, 0] = np.tile([np.inf, -np.inf, 1e39, 9999999999], 10)
    model = fast(models=list(TITLES), method=QUICK).fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.validation_["auc"].min() > 0.88


@pytest.mark.parametrize("labels", [["1", "0"], [1.0, 0.0], [True, False], ["10", "9"], ["b", "A"]])
def test_labels_keep_their_type_through_saving(labels, tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.where(X[:, 0] > 0.5, *labels)
    fast(models=["mnl"]).fit(X, y).save(tmp_path / "model")
    loaded = brs.load(tmp_path / "model")
    assert loaded.classes_.dtype.kind == y.dtype.kind
    assert loaded.classes_.tolist() == np.unique(y).tolist()
    assert loaded.score(X, y) > 0.9


def test_a_target_left_in_the_table_and_bad_settings_are_refused(customers):
    with pytest.raises(brs.InputError, match="still holds the target 'churn'"):
        fast().fit(customers, customers["churn"])
    with pytest.raises(brs.InputError, match="Did you mean 'n_sets'"):
        fast(method={"selection": {"nsets": 3}}).fit(*split(customers))
    with pytest.raises(brs.InputError, match="Did you mean 'rmnl'"):
        fast(models=["rmln"]).fit(*split(customers))


def test_folds_that_thin_the_largest_class_still_give_true_rates():
    X, y = split(telecom_customers(12_000, seed=3))
    for name in DEFAULT_MODELS:
        model = fast(models=[name], method={"max_rows": 1500}).fit(X, y)
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx((y == "yes").mean(), abs=0.008)
