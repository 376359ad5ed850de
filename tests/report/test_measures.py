import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import confusion_matrix, roc_auc_score, top_k_accuracy_score

from brs.evaluation import gains as module
from brs.evaluation.confusion import measure_confusion
from brs.evaluation.gains import measure_gains, wilson
from brs.evaluation.metrics import Ranking
from brs.evaluation.reliance import Reliance
from brs.evaluation.thinning import thin
from brs.sample import Labels


def scored(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    scores = expit(rng.normal(-2.5, 1.2, n_rows))
    return rng.random(n_rows) < scores, scores


def test_deciles_are_those_of_the_sorted_rows():
    hits, scores = scored(5000)
    gains, order = measure_gains(hits, scores), np.argsort(-scores).reshape(10, -1)
    np.testing.assert_allclose(gains.rates, hits[order].mean(axis=1))
    np.testing.assert_allclose(gains.predicted, scores[order].mean(axis=1))
    assert np.trapezoid(gains.captured, gains.false_alarms) == pytest.approx(
        roc_auc_score(hits, scores), abs=1e-3
    )


def test_ties_across_an_edge_do_not_depend_on_the_order_of_rows():
    hits, scores = scored(3000)
    scores = scores.round(1)
    first, last = (measure_gains(hits[order], scores[order]) for order in (hits.argsort(), (~hits).argsort()))
    np.testing.assert_allclose([*first.lifts, *first.lift_interval], [*last.lifts, *last.lift_interval])
    np.testing.assert_allclose(measure_gains(hits, np.full(3000, 0.1)).lifts, 1)


def test_weights_count_as_repeated_rows_but_do_not_narrow_the_interval():
    hits, scores = scored(2000)
    weights = np.where(hits, 1, 4)
    weighted = measure_gains(hits, scores, weights.astype(float))
    repeated = measure_gains(hits.repeat(weights), scores.repeat(weights))
    np.testing.assert_allclose([weighted.rates, weighted.predicted], [repeated.rates, repeated.predicted])
    scaled = measure_gains(hits, scores, 1000.0 * weights)
    np.testing.assert_allclose(scaled.lift_interval, weighted.lift_interval)


@pytest.mark.parametrize("design", ["plain", "sampled", "grouped"])
def test_the_interval_covers_the_true_lift_95_times_in_100(design):
    truth, covered = Ranking(*scored(1_000_000)).lift(), []
    for seed in range(1, 601):
        (hits, scores), weights, groups = scored(2000, seed), None, None
        if design == "sampled":
            kept = hits | (np.arange(2000) % 5 == 0)
            hits, scores, weights = hits[kept], scores[kept], np.where(hits[kept], 1.0, 5.0)
        if design == "grouped":
            hits, scores, groups = hits.repeat(4), scores.repeat(4), np.arange(2000).repeat(4)
        low, high = measure_gains(hits, scores, weights, groups).lift_interval
        covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_a_few_hits_all_in_the_top_leave_a_wide_interval():
    gains = measure_gains(np.arange(200) < 4, np.linspace(0.9, 0.1, 200))
    assert gains.lift_interval == pytest.approx((10 * wilson(1, 4)[0], 10))
    assert gains.lift_interval[0] < 6


def test_grading_a_tall_table_gives_what_sorting_it_does():
    hits, scores = scored(module.EXACT_ROWS + 50_000)
    gains = measure_gains(hits, scores)
    assert gains.lifts[0] == pytest.approx(Ranking(hits, scores).lift(), abs=1e-3)
    np.testing.assert_allclose(gains.predicted, np.sort(scores)[::-1].reshape(10, -1).mean(axis=1), rtol=1e-4)


def test_confusion_and_top_k_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    p, y, weights = rng.dirichlet(np.ones(70), 9000), rng.integers(70, size=9000), rng.uniform(1, 5, 9000)
    found = measure_confusion(Labels(y.astype(np.int32), 70, weights=weights), p)
    np.testing.assert_allclose(found.matrix, confusion_matrix(y, p.argmax(axis=1), sample_weight=weights))
    expected = [top_k_accuracy_score(y, p, k=k, sample_weight=weights) for k in (1, 3, 20)]
    np.testing.assert_allclose(found.hit_rates[[0, 2, 19]], expected)


def test_equal_probabilities_are_not_all_first_choices():
    found = measure_confusion(Labels(np.arange(4, dtype=np.int32), 4), np.full((4, 4), 0.25))
    assert found.hit_rates.tolist() == [0.25, 0.5, 0.75, 1]


def test_thinning_keeps_rare_classes_and_the_population():
    y = np.repeat(np.arange(3, dtype=np.int32), [50, 4000, 20_000])
    some = thin(Labels(y, 3, weights=np.where(y == 2, 3.0, 1.0)), 1050)
    assert some.labels.counts().tolist() == [50, 500, 500]
    np.testing.assert_allclose(np.bincount(some.labels.y, some.labels.weights), [50, 4000, 60_000])


@pytest.mark.parametrize(
    ("auc", "losses", "dominant"),
    [
        (0.94, [0.22, 0.02], "a"),
        (0.70, [0.17, 0.01], None),
        (0.97, [0.24, 0.07], "a"),
        (0.76, [0.11, 0.01], None),
        (0.99, [0.20, 0.10], None),
        (0.99, [0.03, 0.00], None),
        (0.90, [0.40], None),
    ],
)
def test_what_counts_as_dominating(auc, losses, dominant):
    assert Reliance(auc, dict(zip("ab", losses, strict=False))).dominant == dominant
