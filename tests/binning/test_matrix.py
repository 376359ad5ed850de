import numpy as np
import pandas as pd

import brs
from brs.binning.matrix import BinLayout
from brs.estimators.base import learn_codes
from brs.settings import BinningSettings
from brs.tables.frames import FrameTable


def test_products_that_skip_the_usual_bin_equal_the_full_matrix(customers):
    table = learn_codes(FrameTable(customers), BinningSettings()).table
    layout, rng = BinLayout.of(table), np.random.default_rng(0)
    full, matrix, rows = (
        layout.one_hot(table.codes).toarray(),
        layout.matrix(table.codes),
        rng.permutation(2500)[:700],
    )
    assert (full.sum(axis=1) == len(table.variables)).all()
    for width in (1, 3):
        weights, values = rng.normal(size=(layout.n_bins, width)), rng.normal(size=(700, width))
        np.testing.assert_allclose(matrix.dot(weights, rows), full[rows] @ weights, atol=1e-10)
        np.testing.assert_allclose(matrix.transposed_dot(values, rows), full[rows].T @ values, atol=1e-10)


def test_the_binarizer_names_its_bins_keeps_blanks_and_trims_rare_ones():
    frame = pd.DataFrame(
        {
            "n": [1.0] * 400 + [5.0] * 400 + [np.nan] * 200,
            "plan": ["gold"] * 600 + ["basic"] * 399 + ["trial"],
            "same": 7,
        }
    )
    binarizer = brs.Binarizer().fit(frame)
    sizes = np.asarray(binarizer.transform(frame).sum(axis=0))[0]
    assert dict(zip(binarizer.get_feature_names_out(), sizes, strict=True)) == {
        "n: missing": 200,
        "n: <= 3": 400,
        "n: > 3": 400,
        "plan: gold": 600,
        "plan: basic": 399,
    }
    assert binarizer.set_aside_ == {"same": "constant"}
