import numpy as np

import brs
from brs.binning.mdl import mdl_cuts


def test_the_criterion_on_worked_cases():
    # Sides of 3:1 and 1:3 gain .189 bits a row, against a cost of (log2 7 + log2 7 + 1.245) / 8 = .857.
    assert mdl_cuts(np.array([[3, 1], [1, 3]])).tolist() == []
    # With 56 rows the cost is .176 and the cut pays. With 48 it is .200, and does not.
    assert mdl_cuts(np.array([[21, 7], [7, 21]])).tolist() == [1]
    assert mdl_cuts(np.array([[18, 6], [6, 18]])).tolist() == []
    assert mdl_cuts(np.array([[20, 0], [0, 0], [20, 0], [0, 20], [0, 20], [20, 0]])).tolist() == [3, 5]


def test_the_transformer_cuts_where_the_class_changes_and_leaves_noise_whole():
    x = np.arange(90.0)
    X = np.column_stack([x, np.random.default_rng(0).random(90)])
    fitted = brs.MDLDiscretizer().fit(X, x // 30)
    assert [cuts.tolist() for cuts in fitted.cuts_] == [[29.5, 59.5], []]
    assert fitted.transform([[29.5, 0], [29.6, 9], [np.nan, np.nan]]).tolist() == [[0, 0], [1, 0], [3, 1]]
