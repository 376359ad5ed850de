import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import brs
from brs.training.timeline import Timeline
from support import outcome_of


@pytest.fixture
def dated(customers):
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(len(customers)) * 7 % 360, "D")
    return customers.drop(columns="customer_id").assign(day=days.strftime("%Y-%m-%d"))


def test_later_rows_are_scored_by_earlier_ones_and_the_saved_model_learns_from_all(dated):
    outcome = outcome_of(dated, time="day", models="rlr")
    *validated, final = outcome.problem.folds
    assert len(validated) == 3 and len(final.training) == len(dated)
    for fold in validated:
        assert dated["day"][fold.training].max() < dated["day"][fold.held_out].min()
    assert [len(bag.folds) for bag in outcome.model.bags] == [1]
    assert "day" not in outcome.model.columns
    periods = outcome.periods()
    assert periods["period"].iloc[-1].endswith("2026-12-26") and (periods["auc"] > 0.6).all()
    assert periods["rows"].sum() == len(outcome.chosen.probabilities) < len(dated)


def test_a_pattern_that_does_not_last_is_exposed_by_time():
    rng = np.random.default_rng(0)
    month, x = np.repeat(np.arange(4), 1000), rng.normal(size=(4000, 4))
    frame = pd.DataFrame(x).add_prefix("x").assign(month=month, season=month)
    frame["churn"] = x[np.arange(4000), month] + 0.5 * rng.normal(size=4000) > 1
    assert outcome_of(frame.drop(columns="month"), models="logitboost").chosen.metrics.auc > 0.8
    assert outcome_of(frame, time="month", models="logitboost").chosen.metrics.auc < 0.6


def test_a_customer_of_every_month_is_never_on_both_sides(customers):
    panel = pd.concat([customers[:600].assign(month=month) for month in (1, 2, 3)], ignore_index=True)
    problem = outcome_of(panel, id="customer_id", time="month", models="rlr").problem
    for fold in problem.folds[:-1]:
        ids = panel["customer_id"]
        assert len(fold.held_out) > 150 and not set(ids[fold.training]) & set(ids[fold.held_out])


@pytest.mark.parametrize(
    ("day", "message"),
    [("2026-01-01", "cannot be validated by 'day'"), ("soon", "holds 'soon'"), ("", "a blank")],
)
def test_a_time_column_that_cannot_order_the_rows_is_refused(dated, day, message):
    with pytest.raises(brs.InputError, match=message):
        outcome_of(dated.assign(day=day), time="day", models="rlr")


@pytest.mark.parametrize(
    "times",
    [
        "11.2025 12.2025 01.2026",
        "2025.9 2025.10 2026.1",
        "2025Q4 2026-Q1 2026q2",
        "202512 202601 202602",
        "9 10 11",
    ],
)
def test_periods_are_in_the_order_of_time(times):
    written = pa.array(times.split()[::-1]).dictionary_encode()
    assert Timeline.of("month", written, None).written == times.split()


def test_digits_with_the_year_last_are_refused():
    with pytest.raises(brs.InputError, match="year first"):
        Timeline.of("day", pa.array(["30112025", "15012026"]).dictionary_encode(), None)
