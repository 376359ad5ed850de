import numpy as np
import pytest
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

import brs
from brs.evaluation.delong import Placements
from brs.evaluation.metrics import Ranking, measure
from brs.evaluation.profit import Stakes, plan_campaign
from brs.synthetic import telecom_customers
from support import outcome_of


def test_a_sample_of_the_negatives_gives_the_populations_probabilities_lift_and_profit():
    population = telecom_customers(30_000, seed=1).drop(columns="customer_id")
    hit = population["churn"] == "yes"
    # Negatives are thinned unevenly, so correcting the base rate alone would not do.
    weight = np.where(hit, 1, np.where(population["contract"] == "monthly", 6, 2))
    drawn = np.random.default_rng(0).random(len(population)) < 1 / weight
    stakes = Stakes(value=50, cost=10)
    sampled = outcome_of(population.assign(w=weight)[drawn], weight="w", stakes=stakes)
    whole = outcome_of(population, stakes=stakes)
    assert sampled.chosen.metrics.top_decile_lift == pytest.approx(
        whole.chosen.metrics.top_decile_lift, rel=0.1
    )
    assert sampled.campaign.profit == pytest.approx(whole.campaign.profit, rel=0.1)

    X = population.drop(columns="churn")
    model = brs.PropensityClassifier(preset="fast", random_state=0)
    model.fit(X[drawn], population["churn"][drawn], weights=weight[drawn])
    scores = model.predict_proba(X)[:, 1]
    for rows in (X["contract"] == "monthly", X["contract"] != "monthly"):
        assert scores[rows].mean() == pytest.approx(hit[rows].mean(), rel=0.15)
    assert np.bincount(model.model_.deciles(scores))[1:] / len(X) == pytest.approx(0.1, abs=0.02)


def test_weighted_measures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    y, w = rng.integers(2, size=500).astype(np.int32), rng.uniform(0.2, 5, 500)
    p = np.round(0.1 + 0.3 * y + 0.5 * rng.random(500), 2)
    ours = measure(y, np.column_stack([1 - p, p]), 1, w)
    assert ours.auc == pytest.approx(roc_auc_score(y, p, sample_weight=w))
    assert ours.auc == pytest.approx(Placements.of(y == 1, p, w).auc)
    assert ours.average_precision == pytest.approx(average_precision_score(y, p, sample_weight=w))
    assert ours.log_loss == pytest.approx(log_loss(y, p, sample_weight=w))
    equal = Placements.of(y == 1, p, np.full(500, 3.0))
    assert equal.variance == pytest.approx(Placements.of(y == 1, p).variance)


@pytest.mark.parametrize(("cost", "contacts", "profit"), [(6, 1, 4), (0, 5, 30), (11, 0, 0)])
def test_the_cut_off_marks_the_most_profitable_rows(cost, contacts, profit):
    scores, hits = np.array([0.9, 0.7, 0.7, 0.2, 0.1]), np.array([1, 0, 1, 0, 1], bool)
    campaign = plan_campaign(Ranking(hits, scores), Stakes(10, cost))
    assert (campaign.contacts, campaign.profit) == (contacts, profit)
    assert np.count_nonzero(scores > campaign.cutoff) == contacts


@pytest.mark.parametrize("bad", ["", "0", "-1", "heavy"])
def test_a_weight_that_is_not_above_zero_is_refused_with_its_row(customers, bad):
    frame = customers.assign(w=["1"] * 6 + [bad] + ["1"] * (len(customers) - 7))
    with pytest.raises(brs.InputError, match=r"'w' must be a number above 0, but row 7"):
        outcome_of(frame, weight="w")
