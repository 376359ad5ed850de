"""Stacked snapshots: finding their time, the horizon, and dates that were read late."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import brs
from brs.assessment import evaluate
from brs.binning.calendar import Calendar
from brs.days import resolve_day
from brs.job import make_job
from brs.report.summary import summarise
from brs.scoring import Scoring
from brs.tables.frames import FrameTable
from snapshots import HORIZON, MONTHS, TODAY, exported_at_month_end, read_late, snapshot, stacked
from support import outcome_of


def trained(table, **options):
    return outcome_of(table, "lapsed", **{"id": "customer_id", "models": "rlr"} | options)


def scores(outcome, table):
    return Scoring(outcome.model, FrameTable(table)).probabilities()[:, 1]


def estimator(table, **options):
    model = brs.PropensityClassifier(preset="fast", models=["rlr"], random_state=0, **options)
    return model.fit(table.drop(columns=["customer_id", "lapsed"]), table.lapsed, table.customer_id)


@pytest.fixture(scope="module")
def timed():
    return trained(stacked(), time="month")


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%Y%m", "%Y-%m", "%b %Y", "%YM%m"])
def test_the_column_that_tells_snapshots_apart_is_taken_as_the_time(timed, pattern):
    table = stacked().assign(month=lambda t: t.month.dt.strftime(pattern)).rename(columns={"month": "x"})
    outcome = trained(table)
    assert outcome.problem.timeline.name == "x"
    assert np.array_equal(scores(outcome, table), scores(timed, stacked()))


def test_taking_a_time_is_said_and_can_be_declined():
    with pytest.warns(brs.Notice, match="'month' tells their rows apart, so it is taken as the time"):
        assert len(estimator(stacked()).periods_)
    assert not len(estimator(stacked(), keep=["month"]).periods_)


def test_two_columns_that_tell_snapshots_apart_need_a_choice():
    with pytest.raises(brs.InputError, match=r"'month', 'until' tell apart\. Give --time"):
        trained(stacked().assign(until=lambda t: t.month + pd.Timedelta(days=HORIZON)))


def test_bare_numbers_are_taken_as_the_time_only_where_they_say_enough():
    table = stacked().assign(month=lambda t: t.month.rank(method="dense").astype(int))
    with pytest.raises(brs.InputError, match="from which day the ages of 'last_purchase' count"):
        trained(table)
    table = table.drop(columns="last_purchase")
    assert trained(table).problem.timeline.name == "month"
    with pytest.raises(brs.InputError, match="which came first"):
        trained(table.assign(month=(table.month + 8) % 12 + 1))


def test_a_class_that_appears_only_in_the_latest_month_is_learnt():
    table = stacked()
    table["lapsed"] += 2 * (table.price > 1)
    table.loc[len(table) - 9 :, "lapsed"] = 9
    outcome = trained(table, models=None)
    assert outcome.model.classes.labels[-1] == 9 and outcome.learnt_something


def test_other_columns_that_differ_among_a_customers_rows_are_no_time():
    table = stacked().drop(columns="month").assign(offer=lambda t: t.groupby("customer_id").cumcount())
    assert trained(table).problem.timeline is None


def test_rows_whose_outcome_is_not_over_are_left_out_and_counted():
    early = snapshot(MONTHS[-1] + pd.DateOffset(months=1), 20)
    with pytest.warns(brs.Notice, match=f"{len(early):,} rows are left out because their outcome"):
        model = estimator(pd.concat([early, stacked()]), time="month", horizon=HORIZON)
    clean = estimator(stacked(), time="month", horizon=HORIZON)
    assert np.array_equal(model.predict_proba(early), clean.predict_proba(early))


@pytest.mark.parametrize(("days", "count"), [(HORIZON, 8), (HORIZON - 1, 7)])
def test_an_outcome_is_known_on_the_day_after_its_last(days, count):
    calendar = Calendar(as_of=MONTHS[-1].date() + timedelta(days), horizon=HORIZON)
    assert len(trained(stacked(), time="month", calendar=calendar).problem.table_rows) == len(stacked(count))


def test_no_fold_learns_an_outcome_that_was_unknown_on_a_validated_day():
    table = stacked()
    *folds, _ = trained(table, time="month", calendar=Calendar(horizon=HORIZON)).problem.folds
    for fold in folds:
        first = table.month[fold.held_out].min()
        assert np.array_equal(
            fold.training, np.flatnonzero(table.month <= first - pd.Timedelta(days=HORIZON))
        )
    assert np.isin(np.flatnonzero(table.month == MONTHS[-1]), folds[-1].held_out).all()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (lambda: stacked(2), {"time": "month"}, "at least 56 days later"),
        (lambda: stacked(), {"time": "month", "as_of": "2020-01-01"}, "No row's outcome is known yet"),
        (lambda: stacked().assign(month=lambda t: t.month.dt.month), {"time": "month"}, "must hold dates"),
        (lambda: snapshot(TODAY - pd.Timedelta(days=30)), {}, "Train on a table of today-56d"),
        (lambda: stacked(1).drop(columns=["month", "last_purchase"]), {}, "Give --time or --as-of"),
    ],
)
def test_a_horizon_that_cannot_be_kept_is_refused(table, options, message):
    with pytest.raises(brs.InputError, match=message):
        estimator(table(), horizon=HORIZON, **options)


def test_a_relative_day_stays_relative_until_a_run_starts():
    assert make_job({"data": "x", "as_of": "Today - 90d"}).as_of == "today-90d"
    assert resolve_day("today-90d") == date.today() - timedelta(90)
    assert resolve_day(pd.Timestamp("2026-12-31")) == resolve_day("2026-12-31") == date(2026, 12, 31)
    with pytest.raises(brs.InputError, match="2026-12-31, today or today-90d"):
        make_job({"data": "x", "as_of": "yesterday"})


def test_validation_is_like_its_periods_and_like_the_next_month():
    table = stacked(7)
    outcome, first = trained(table, time="month"), ~table.customer_id.duplicated()
    judged = outcome.problem.judged
    assert first[judged].mean() == pytest.approx(
        first[table.month >= table.month[judged].min()].mean(), abs=0.02
    )
    latest, following = outcome.periods().iloc[-1], snapshot(MONTHS[7])
    assert latest["rows"] == latest["validated_rows"] == len(snapshot(MONTHS[6]))
    assert latest["positive_rate"] == pytest.approx(snapshot(MONTHS[6]).lapsed.mean())
    real = roc_auc_score(following.lapsed, scores(outcome, following))
    assert outcome.model.validated_auc == pytest.approx(real, abs=3 * outcome.auc_error + 0.01)


@pytest.mark.parametrize("name", ["last_purchase", "d1", "last_renewal"])
def test_a_date_that_was_read_after_its_rows_time_is_set_aside(name):
    table = read_late(stacked()).rename(columns={"last_purchase": name})
    outcome = trained(table, time="month")
    assert name not in outcome.model.columns
    assert "read later" in outcome.problem.set_aside[f"{name}: days ago"]
    assert name in estimator(table, time="month", keep=[name]).selected_


@pytest.mark.parametrize(
    ("name", "start", "low", "high"),
    [
        ("contract_end", lambda t: MONTHS[0], 0, 200),
        ("d1", lambda t: t.month, -30, 50),
        ("d2", lambda t: MONTHS[0], 0, 900),
        ("last_call", lambda t: t.month, -200, 30),  # The snapshot is named after its month's first day.
    ],
)
def test_a_date_that_is_known_in_advance_stays(name, start, low, high):
    table = stacked()
    table[name] = start(table) + pd.to_timedelta(
        np.random.default_rng(0).integers(low, high, len(table)), "D"
    )
    assert name in trained(table, time="month").model.columns


def test_one_old_snapshot_with_later_dates_has_a_leak_too():
    table = read_late(snapshot(MONTHS[5])).drop(columns="month")
    assert "last_purchase" not in estimator(table, as_of=MONTHS[5]).selected_


def test_snapshots_named_after_their_month_describe_the_day_that_their_dates_show(timed):
    table = exported_at_month_end()
    outcome, today = trained(table), snapshot(TODAY).drop(columns="month")
    assert outcome.problem.calendar.lead == 30
    for rows in (today, today.assign(month=f"{TODAY:%Y%m}")):
        assert np.abs(scores(outcome, rows) - scores(timed, today)).mean() < 0.02
    as_of = MONTHS[-1].date() + timedelta(HORIZON - 10)
    assert len(trained(table, calendar=Calendar(as_of=as_of, horizon=HORIZON)).problem.keys) == len(
        stacked(7)
    )


def test_evaluation_leaves_out_outcomes_that_are_not_over():
    model = trained(stacked(7), time="month", calendar=Calendar(horizon=HORIZON)).model
    found = evaluate(model, FrameTable(pd.concat([stacked(), snapshot(TODAY)])))
    assert found.n_rows == len(snapshot(MONTHS[7])) and "not known yet" in found.notices[0]


def test_healthy_tables_raise_no_alarm(timed):
    for table in (stacked(), stacked(2), snapshot(TODAY)):
        scoring = Scoring(timed.model, FrameTable(table))
        scoring.probabilities()
        assert scoring.notices() == []
    assert summarise(timed).notices == ()


def test_todays_export_needs_no_time_column(timed):
    today = snapshot(TODAY)
    assert np.array_equal(scores(timed, today.drop(columns="month")), scores(timed, today))
    scoring = Scoring(timed.model, FrameTable(today.drop(columns="month")))
    assert scoring.table(reasons=2).equals(Scoring(timed.model, FrameTable(today)).table(reasons=2))
    with pytest.raises(brs.InputError, match=f"seems to describe {MONTHS[3].date() - timedelta(1)}"):
        scores(timed, snapshot(MONTHS[3]).drop(columns="month"))
