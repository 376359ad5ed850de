"""The gate on stacked monthly snapshots."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from brs.retraining.measuring import Champion, judge
from brs.retraining.seen import Seen
from brs.tables.frames import FrameTable
from snapshots import MONTHS, badly_joined, read_late, snapshot, stacked
from support import outcome_of


def trained(table):
    return outcome_of(table, "lapsed", id="customer_id", time="month", models=["rmnl"])


@pytest.fixture(scope="module")
def champion():
    outcome = trained(stacked(7))
    return Champion(1, outcome.model, Seen.of(outcome))


def judged(table, champion):
    return judge(trained(table), champion, FrameTable(table))


def in_latest(table, **columns):
    return table.assign(**{k: table[k].where(table.month < MONTHS[-1], v) for k, v in columns.items()})


def noise(table):
    return np.random.default_rng(0).normal(size=len(table))


def scrambled(table):
    return table.lapsed.where(noise(table) > 0.3, table.lapsed.sample(frac=1, random_state=0).to_numpy())


@pytest.mark.parametrize("released", [False, True])
def test_a_healthy_month_is_judged_on_all_its_rows_and_raises_no_alarm(champion, released):
    if released:
        champion = replace(champion, model=replace(champion.model, record=None))
    found = judged(stacked(), champion)
    assert found.verdict.promote
    assert (found.facts.comparison.basis, found.facts.comparison.n_rows) == (
        "periods",
        len(snapshot(MONTHS[-1])),
    )
    assert found.drift.notice is None


@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("collapse", badly_joined),
        ("collapse", lambda t: t.assign(lapsed=scrambled(t))),
        ("collapse", lambda t: in_latest(t, lapsed=scrambled(t))),
        ("leap", lambda t: t.assign(status=(2.6 * t.lapsed + noise(t)).round(1))),
        ("leak", read_late),
        ("rate_jump", lambda t: pd.concat([stacked(7), snapshot(MONTHS[-1], 20)])),
        ("rate_jump", lambda t: in_latest(t, lapsed=0).assign(extra=noise(t))),
        ("rate_jump", lambda t: t[(t.month < MONTHS[-1]) | (t.lapsed == 1)]),
        ("collapse", lambda t: in_latest(t, orders=np.nan, recent_orders=np.nan)),
        ("rate_jump", lambda t: t.assign(lapsed=1 - t.lapsed)),
        ("better", lambda t: t.assign(survey=(0.8 * t.lapsed + noise(t)).round(1))),
        ("better", lambda t: t.assign(orders=-t.orders, recent_orders=-t.recent_orders)),
    ],
)
def test_broken_exports_are_kept_out_and_real_gains_let_in(champion, code, change):
    verdict = judged(change(stacked()), champion).verdict
    assert verdict.code == code, verdict.reason


def test_a_new_cause_in_the_latest_month_is_a_real_change(champion):
    table = stacked()
    lapsed = table.lapsed.sample(frac=1, random_state=0).to_numpy()
    table = in_latest(table, lapsed=lapsed, price=1.4 * (lapsed - 0.4) + noise(table))
    found = judged(table[table.month >= MONTHS[4]], champion)
    assert found.verdict.code == "better" and found.facts.new_rows.champion < 0.55
    outweighed = judged(table, champion).verdict
    assert outweighed.code == "no_better_than_chance" and "train on recent rows only" in outweighed.reason


def test_rows_that_another_horizon_lets_in_from_the_same_file_are_checked(champion):
    same_file = replace(champion, same_data=True, same_settings=False)
    assert judged(in_latest(stacked(), lapsed=0), same_file).verdict.code == "rate_jump"


def test_dropping_a_column_does_not_excuse_scrambled_labels(champion):
    table = stacked()
    table["lapsed"] = table.lapsed.where(table.month == MONTHS[-1], noise(table) > 0.4).astype(int)
    found = judge(trained(table.drop(columns="price")), champion, FrameTable(table), ["price"])
    assert found.verdict.code == "collapse"


def test_one_unseen_word_among_numbers_leaves_the_paired_test(champion):
    table = stacked().astype({"orders": object})
    table.loc[len(table) - 1, "orders"] = "ask sales"
    assert judged(table, champion).facts.comparison.basis == "periods"


def test_a_change_of_unit_is_drift_even_in_a_column_that_grows(champion):
    table = stacked()
    assert judged(in_latest(table, days_known=24 * table.days_known), champion).drift.shifted == (
        "days_known",
    )
