"""Every released format must load, and score as it did. A new format adds a folder; none is ever remade."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import brs
from brs.store.folder import FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_model_gives_its_recorded_scores(number):
    folder = Path(__file__).parent / "formats" / str(number)
    scores = brs.load(folder / "model").predict_proba(pd.read_csv(folder / "rows.csv"), as_of="2026-07-01")[
        :, 1
    ]
    np.testing.assert_allclose(scores, pd.read_csv(folder / "scores.csv")["score"], atol=1e-6)
