import numpy as np
import pytest
from sklearn import metrics as reference

import brs
from brs.evaluation.metrics import measure


def tied_probabilities(n_classes):
    rng = np.random.default_rng(0)
    y = rng.choice(n_classes, 800, p=np.arange(n_classes, 0, -1) / sum(range(n_classes + 1))).astype(np.int32)
    weights = rng.integers(1, 4, (800, n_classes)) + np.eye(n_classes)[y]
    return y, weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("positive", [0, 1])
def test_two_classes_agree_with_scikit_learn(positive):
    y, p = tied_probabilities(2)
    ours, hits, scores = measure(y, p, positive), y == positive, p[:, positive]
    assert ours.auc == pytest.approx(reference.roc_auc_score(hits, scores))
    assert ours.average_precision == pytest.approx(reference.average_precision_score(hits, scores))
    assert ours.log_loss == pytest.approx(reference.log_loss(y, p))
    assert ours.brier == pytest.approx(reference.brier_score_loss(hits, scores))


def test_more_classes_agree_with_scikit_learn():
    y, p = tied_probabilities(4)
    ours = measure(y, p, None)
    assert ours.auc == pytest.approx(reference.roc_auc_score(y, p, multi_class="ovr"))
    assert ours.brier == pytest.approx(reference.brier_score_loss(y, p))
    assert ours.pcc == pytest.approx(reference.accuracy_score(y, p.argmax(axis=1)))
    each = reference.roc_auc_score(y, p, multi_class="ovr", average=None)
    assert brs.class_aucs(np.array(list("abcd"))[y], p) == pytest.approx(dict(zip("abcd", each, strict=True)))


def test_a_tie_across_the_deciles_edge_is_shared_whatever_the_row_order():
    scores = np.array([0.9] + [0.5] * 4 + [0.1] * 15)
    y = np.array([1, 1, 0, 0, 0, 1, 1] + [0] * 13, np.int32)
    for order in (np.arange(20), np.arange(20)[::-1]):
        lift = measure(y[order], np.column_stack([1 - scores, scores])[order], 1).top_decile_lift
        assert lift == pytest.approx((1 + 1 / 4) / 2 / 0.2)


def test_wpcc_pcc_and_chance_on_a_worked_case():
    truth, predicted = list("aaaaabbbcc"), list("aaaabbbaca")
    # Shares .5, .3 and .2 give weights .5, .7 and .8 over 2; the recalls are 4/5, 2/3 and 1/2.
    assert brs.wpcc(truth, predicted) == pytest.approx(0.25 * 4 / 5 + 0.35 * 2 / 3 + 0.4 / 2)
    assert brs.pcc(truth, predicted) == 0.7
    assert brs.proportional_chance(truth) == pytest.approx(0.25 + 0.09 + 0.04)
    assert brs.proportional_chance(["a", "b"], [3, 1]) == brs.proportional_chance(list("aaab"))


@pytest.mark.parametrize("measured", [brs.pcc, brs.wpcc])
def test_a_column_of_labels_is_not_broadcast_against_the_predictions(measured):
    y = np.array([0, 1, 2, 1])
    assert measured(y[:, None], y) == measured(y, y[:, None]) == pytest.approx(1)
    with pytest.raises(brs.InputError, match="4 labels, but 1 predictions"):
        measured(y, y[:1])
    with pytest.raises(brs.InputError, match="one label per row"):
        measured(y, np.eye(4))


@pytest.mark.parametrize("measured", [brs.class_aucs, lambda y, p: brs.compare_models(y, {"a": p, "b": p})])
def test_probabilities_that_do_not_fit_the_labels_are_refused(measured):
    y, p = tied_probabilities(3)
    for labels, scores in [(y[y > 0], p[y > 0]), (y > 0, p[:, 0]), (y, np.where(p > 0.5, np.nan, p))]:
        with pytest.raises(brs.InputError, match="probabilities"):
            measured(labels, scores)
