"""Which day a table's ages are counted from, when nobody says."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import brs

TODAY = date.today()
pytestmark = pytest.mark.filterwarnings("ignore::brs.Notice")


def export(days_ago, n_rows=1500, seed=0, span=300):
    rng = np.random.default_rng(seed)
    ages = rng.integers(span, size=n_rows)
    seen = pd.Timestamp(TODAY - timedelta(days_ago)) - pd.to_timedelta(ages, "D")
    X = pd.DataFrame({"last_seen": seen, "x": rng.normal(size=n_rows)})
    return X, rng.random(n_rows) < 0.1 + 0.8 * ages / span


def classifier(**options):
    return brs.PropensityClassifier(preset="fast", models=["rlr"], random_state=0, **options)


@pytest.fixture(scope="module", params=[None, "today-30d"])
def model(request, tmp_path_factory):
    """Trained on an export of 30 days ago, and loaded, so that it has no `as_of` parameter."""
    folder = tmp_path_factory.mktemp("model")
    classifier(as_of=request.param).fit(*export(30)).save(folder)
    return brs.load(folder)


def assert_counted_from(model, X, days_ago):
    assert np.array_equal(model.predict_proba(X), model.predict_proba(X, as_of=f"today-{days_ago}d"))


@pytest.mark.parametrize("n_rows", [1, 2, 5, 20, 200, 5000])
def test_todays_export_is_counted_from_today(model, n_rows):
    for seed in range(1, 9):
        assert_counted_from(model, export(0, n_rows, seed)[0], 0)


def test_a_lapsed_customer_alone_scores_as_in_todays_batch(model):
    X = export(0, seed=1)[0]
    X.loc[:1, "last_seen"] = pd.to_datetime([TODAY - timedelta(30), TODAY - timedelta(2000)])
    assert np.array_equal(
        np.vstack([model.predict_proba(X[i : i + 1]) for i in (0, 1)]), model.predict_proba(X)[:2]
    )


@pytest.mark.parametrize(("n_rows", "seed"), [(1500, 0), (150, 1), (9000, 2)])
def test_trainings_own_export_is_recognised_and_says_so(model, n_rows, seed):
    X = export(30, n_rows, seed)[0]
    with pytest.warns(brs.Notice, match=f"from {TODAY - timedelta(30)}, training's own day"):
        assert_counted_from(model, X, 30)


def test_an_export_of_a_few_days_ago_counts_as_todays(model):
    assert_counted_from(model, export(4, seed=1)[0], 0)


@pytest.mark.parametrize("days_ago", [21, 63, 399, -42])
def test_a_table_of_another_day_is_refused_with_that_day(model, days_ago):
    X, day = export(days_ago, seed=1)[0], TODAY - timedelta(days_ago)
    with pytest.raises(brs.InputError, match=f"seems to describe {day}.*'last_seen'.*--as-of {day}"):
        model.predict_proba(X)
    assert np.array_equal(model.predict_proba(X, as_of=day), model.predict_proba(export(0, seed=1)[0]))


def test_a_row_of_a_long_past_export_scores_as_in_its_batch():
    X, y = export(2000)
    model = classifier().fit(X, y)
    assert np.array_equal(model.predict_proba(X[:1]), model.predict_proba(X)[:1])


def test_the_estimator_predicts_as_of_its_own_day():
    X, y = export(400)
    X["last_seen"] -= pd.Timedelta(days=100)  # So that the dates do not show the day.
    assert cross_val_score(classifier(as_of="today-400d"), X, y, cv=3, scoring="roc_auc").min() > 0.72


def test_the_estimators_own_day_does_not_hold_for_a_later_table():
    model = classifier(as_of="today-30d").fit(*export(30))
    assert_counted_from(model, export(30, 1, seed=1)[0], 30)
    assert_counted_from(model, export(0, seed=1)[0], 0)


def test_the_column_that_shows_the_day_stays_with_any_other_age():
    X, y = export(400)
    X = X.assign(
        contract_end=X.last_seen + pd.Timedelta(days=200), last_seen=export(400, seed=1)[0].last_seen
    )
    model = classifier(method={"selection": {"n_bins": 3}}).fit(X, y)
    assert_counted_from(model, X, 400)


def test_a_month_written_as_a_number_does_not_go_stale():
    def monthly(months_ago):
        ages = np.random.default_rng(0).integers(24, size=1000)
        months = pd.PeriodIndex([pd.Period(TODAY, "M") - months_ago - age for age in ages])
        return pd.DataFrame({"joined": months.strftime("%Y%m").astype(int)}), (ages < 6) ^ (
            np.arange(1000) % 5 == 0
        )

    (old, y), (new, _) = monthly(12), monthly(0)
    model = classifier().fit(old, y)
    assert model.model_.variables[0].name == "joined: days ago"
    assert np.array_equal(model.predict_proba(new, as_of=TODAY.replace(day=1)), model.predict_proba(old))
    assert np.mean(model.predict(new) == model.predict(old)) > 0.9


def test_a_released_model_follows_the_same_rule():
    folder = Path(__file__).parents[1] / "store" / "formats" / "2"
    model, rows = brs.load(folder / "model"), pd.concat([pd.read_csv(folder / "rows.csv")] * 40)
    trained = date(2026, 7, 1)

    def of(day):
        return rows.assign(signup=pd.Timestamp(day) - pd.to_timedelta(np.arange(len(rows)) + 1, "D"))

    for day in (trained, TODAY):
        assert np.array_equal(model.predict_proba(of(day)), model.predict_proba(of(day), as_of=day))
    with pytest.raises(brs.InputError, match="seems to describe 2025-01-01"):
        model.predict_proba(of("2025-01-02"))
