from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from brs.retraining.measuring import Champion, judge
from brs.retraining.recipe import Recipe
from brs.retraining.seen import Seen
from brs.synthetic import telecom_customers
from brs.tables.frames import FrameTable
from support import outcome_of

OLD = 3000


@pytest.fixture(scope="module")
def table():
    return telecom_customers(6000, seed=3)


def crowned(frame, target="churn", **options):
    outcome = outcome_of(frame, target, **options)
    return Champion(1, outcome.model, Seen.of(outcome), Recipe.of(outcome))


@pytest.fixture(scope="module")
def champion(table):
    """Deep trees alone, which recognise their training rows."""
    return crowned(table[:OLD], id="customer_id", models="binary_rf", preset="default")


def judged(frame, champion, target="churn", **options):
    options = {"models": "rlr"} | ({"id": "customer_id"} if "customer_id" in frame else {}) | options
    return judge(outcome_of(frame, target, **options), champion, FrameTable(frame))


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t,
        lambda t: t.sample(frac=1, random_state=0).iloc[:, ::-1].assign(extra=1),
        lambda t: t.drop(columns="customer_id"),
        lambda t: t.assign(customer_id=np.arange(len(t))[::-1]),
        lambda t: t.assign(tenure_months=t.tenure_months + 1),
    ],
    ids=["grown", "reordered", "no id", "renumbered", "aged"],
)
def test_only_rows_that_neither_has_seen_are_compared(table, champion, change):
    found = judged(change(table), champion)
    assert found.facts.comparison.n_rows == len(table) - OLD
    assert found.verdict.promote and found.facts.comparison.main.champion < 0.78


def test_rows_that_look_alike_are_counted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(3000, 2)), columns=["a", "b"])
    frame["churn"] = rng.random(3000) < 0.1 + 0.3 * frame.a
    assert judged(frame, crowned(frame[:2000], models="rlr")).facts.comparison.n_rows == 1000


def test_rows_that_get_their_label_later_are_new(table):
    waiting = table.assign(churn=table.churn.where(table.index % 2 == 0))
    assert (
        judged(table, crowned(waiting, id="customer_id", models="rlr")).facts.comparison.n_rows
        == len(table) // 2
    )


def test_a_new_snapshot_of_the_same_customers_can_replace_the_champion(table, champion):
    found = judged(table[OLD:].assign(customer_id=table.customer_id[:OLD].to_numpy()), champion)
    assert found.verdict.promote and "known customers" in found.verdict.reason


def test_too_few_new_rows_keep_the_champion(table, champion):
    found = judged(table[: OLD + 60], champion, models="binary_rf", preset="default")
    assert not found.verdict.promote and "Only 60 rows are new" in found.verdict.reason


def test_scrambled_labels_keep_the_champion_even_if_only_the_new_ones_are(table, champion):
    for start in (0, OLD):
        churn = table.churn.to_numpy().copy()
        churn[start:] = np.random.default_rng(1).permutation(churn[start:])
        found = judged(table.assign(churn=churn), champion)
        assert found.verdict.code == "collapse"


def test_a_worse_model_is_kept_out(table, champion):
    found = judged(table, champion, models="smoother")
    assert (
        not found.verdict.promote
        and found.verdict.reason.endswith("it is worse.")
        and found.facts.comparison.main.p_value < 0.05
    )


def test_more_classes_are_compared_by_log_loss(table):
    champion = crowned(table[:OLD], "internet", id="customer_id", models="logitboost")
    fair = judged(table, champion, "internet", models="logitboost")
    blind = outcome_of(
        table.assign(monthly_fee=table.monthly_fee // 40), "internet", id="customer_id", models="rlr"
    )
    weak = judge(blind, champion, FrameTable(table))
    assert fair.facts.comparison.main.measure == "log loss" and fair.verdict.promote
    assert (
        not weak.verdict.promote
        and weak.facts.comparison.main.challenger > weak.facts.comparison.main.champion
    )


@pytest.mark.parametrize("emptied", [False, True])
def test_losing_a_column_brings_in_the_new_model_only_if_it_is_as_good(table, champion, emptied):
    def without(*names):
        return table.assign(**dict.fromkeys(names, np.nan)) if emptied else table.drop(columns=list(names))

    vital = judged(without("contract", "support_calls", "tenure_months"), champion)
    assert not vital.verdict.promote and "'contract'" in vital.verdict.reason and vital.verdict.alarming
    assert judged(without("region"), champion).verdict.promote


def test_a_champion_without_digests_is_not_compared_on_rows_it_may_know(table, champion):
    found = judged(table, replace(champion, seen=None))
    assert found.verdict.promote and found.facts.comparison is None and "no record" in found.verdict.reason


def test_drift_is_measured_on_the_champions_bins(table, champion):
    steady = judged(table[OLD:], champion).drift
    assert not steady.notice and max(steady.score, *steady.variables.values()) < 0.1
    moved = judged(table[OLD:].assign(monthly_fee=table.monthly_fee + 25), champion).drift
    assert moved.shifted == ("monthly_fee",) and "'monthly_fee'" in moved.notice
    p, q = (part.contract.value_counts(normalize=True) for part in (table[:OLD], table[OLD:]))
    assert steady.variables["contract"] == pytest.approx(((q - p) * np.log(q / p)).sum())


def test_by_time_a_fresher_model_wins_after_a_recent_change():
    rng = np.random.default_rng(0)
    week, x = np.repeat(np.arange(60), 150), rng.normal(size=(9000, 2))
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(week=week)
    frame["churn"] = x[:, 0] + 6 * (week >= 51) * x[:, 1] + rng.logistic(size=9000) > 2
    found = judged(frame, crowned(frame[week < 56], time="week", models="rmnl"), time="week", models="rmnl")
    assert (
        found.facts.comparison.n_rows == 600
        and found.verdict.promote
        and found.facts.comparison.main.gain > 0
    )


def test_a_file_that_was_delivered_twice_has_no_new_rows(table, champion):
    twice = pd.concat([table[:OLD]] * 2, ignore_index=True).drop(columns="customer_id")
    assert judged(twice, champion).facts.n_new == 0


def test_settings_alone_are_judged_on_the_challengers_folds(table):
    champion = replace(crowned(table, id="customer_id", models="rlr"), same_data=True, same_settings=False)
    found = judged(table, champion, models="smoother", method={"folds": 4})
    refitted = outcome_of(table, id="customer_id", models="rlr", method={"folds": 4})
    assert (found.verdict.code, found.facts.comparison.basis) == ("worse", "folds")
    assert found.facts.comparison.auc.champion == pytest.approx(refitted.model.validated_auc)
    assert judged(table, replace(champion, recipe=None), method={"folds": 4}).verdict.code == "as_good"


def test_a_new_column_is_judged_without_new_rows(table):
    champion = crowned(table.drop(columns="contract"), id="customer_id", models="rlr")
    assert judged(table, champion).verdict.code == "better"


def test_a_few_stray_labels_do_not_bring_in_a_model_of_three_classes(table, champion):
    found = judged(table.assign(churn=table.churn.where(table.index > 3, "pending")), champion)
    assert not found.verdict.promote and "'pending'" in found.verdict.reason


def test_a_champion_gives_way_once_a_column_that_it_uses_is_dropped(table, champion):
    outcome = outcome_of(table[:OLD].drop(columns="contract"), id="customer_id", models="rlr")
    found = judge(outcome, champion, FrameTable(table[:OLD]), ["contract"])
    assert found.verdict.promote and "'contract', which the job drops" in found.verdict.reason


def test_a_sample_does_not_make_the_populations_columns_look_empty(table):
    hit = table.churn == "yes"
    population = table.assign(complaint=np.where(table.index % 20 < np.where(hit, 14, 1), 1.0, np.nan))
    sample = population[hit | (table.index % 11 == 0)].assign(
        w=np.where(hit, 1, 11)[hit | (table.index % 11 == 0)]
    )
    model = outcome_of(sample, id="customer_id", weight="w", models="rlr").model
    assert model.missing_shares[model.columns.index("complaint")] == pytest.approx(
        population.complaint.isna().mean(), abs=0.02
    )
