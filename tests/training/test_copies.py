import numpy as np
import pandas as pd
import pytest

from brs.binning.calendar import Calendar
from support import outcome_of


def noise(n_columns=12):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, n_columns)).round(3)).add_prefix("v")
    return table.assign(churn=(rng.random(1000) < 0.25).astype(int))


@pytest.mark.parametrize("n_columns", [3, 12])
@pytest.mark.parametrize("ids", [None, "fresh", "of households"])
@pytest.mark.parametrize("repeat", ["a fifth", "all", "positives", "30 times"])
def test_repeated_noise_validates_at_chance(repeat, ids, n_columns):
    table = noise(n_columns)
    extra = {
        "a fifth": [table[:200]],
        "all": [table],
        "positives": [table[table.churn == 1]] * 2,
        "30 times": [table[:40]] * 30,
    }[repeat]
    table, roles = pd.concat([table, *extra], ignore_index=True), {}
    if ids:
        table["key"], roles = table.index // (1 if ids == "fresh" else 2), {"id": "key"}
    outcome = outcome_of(table, models=["binary_rf"], **roles)
    assert not outcome.learnt_something
    assert f"{len(table) - 1000:,} rows repeat another row" in outcome.problem.notices[0]


@pytest.mark.parametrize(("n_columns", "n_levels"), [(8, 4), (15, 2), (2, 10**6)])
def test_oversampled_categories_validate_at_chance(n_columns, n_levels):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(n_levels, size=(3000, n_columns))).add_prefix("v")
    table["churn"] = rng.random(3000) < 0.08
    table = pd.concat([table, *[table[table.churn]] * 10], ignore_index=True)
    assert not outcome_of(table, models=["binary_rf"]).learnt_something


def test_an_idle_customers_months_are_no_copies():
    table = pd.concat([noise().assign(month=f"2024-0{month}") for month in (1, 2, 3)]).reset_index()
    outcome = outcome_of(table, models=["binary_rf"], id="index", time="month")
    assert not outcome.problem.notices and not outcome.learnt_something


def test_copies_in_other_periods_are_not_learnt_from():
    table = pd.concat([noise().assign(month=f"2024-0{month}") for month in (1, 2, 3)], ignore_index=True)
    outcome = outcome_of(table, models=["binary_rf"], time="month", calendar=Calendar(horizon=20))
    assert not outcome.learnt_something


@pytest.mark.parametrize("certain", [False, True])
@pytest.mark.parametrize("columns", ["two flags", "cities and their regions"])
def test_rows_that_coincide_naturally_are_learnt_from(columns, certain):
    rng = np.random.default_rng(0)
    if columns == "two flags":
        table = pd.DataFrame(rng.integers(2, size=(3000, 2)), columns=["a", "b"])
        risky = table.a ^ table.b
    else:
        city = rng.integers(200, size=5000)
        table = pd.DataFrame({"city": city, "region": city % 20, "country": city % 5}).map("n{}".format)
        risky = rng.integers(2, size=200)[city]
    table["churn"] = rng.random(len(table)) < (risky if certain else 0.1 + 0.6 * risky)
    outcome = outcome_of(table, keep=frozenset(table.columns))
    assert outcome.problem.copies is None and outcome.model.validated_auc > 0.75
