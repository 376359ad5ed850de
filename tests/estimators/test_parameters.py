import numpy as np
import pytest

import brs

X = np.random.default_rng(0).normal(size=(200, 3))
Y = X[:, 0] > 0


@pytest.mark.parametrize("kind", [brs.NaiveBayes, brs.RandomNaiveBayes])
def test_an_alpha_that_would_give_nan_is_refused(kind):
    with pytest.raises(brs.InputError, match="alpha must be above 0"):
        kind(alpha=0).fit(X, Y)


@pytest.mark.parametrize("weights", [np.ones(199), np.zeros(200), np.append(np.ones(199), -1)])
def test_unusable_row_weights_are_refused(weights):
    with pytest.raises(brs.InputError, match="200 weights"):
        brs.RLRClassifier().fit(X, Y, weights)


@pytest.mark.parametrize("model", [brs.RandomNaiveBayes(3), brs.BinaryRandomForest(n_sets=2, n_trees=2)])
def test_a_new_fit_leaves_no_importance_of_an_earlier_one(model):
    assert len(model.set_params(importance=True, random_state=0).fit(X, Y).importances_) == 3
    model.set_params(importance=False).fit(X[:, :2], Y)
    assert not {"importances_", "importance_table_", "oob_error_"} & vars(model).keys()
