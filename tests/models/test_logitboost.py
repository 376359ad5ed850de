import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.metrics import roc_auc_score

import brs
from brs.estimators.base import learn_codes
from brs.models.logitboost import boost
from brs.models.scorer import per_class, probabilities_of
from brs.sample import Labels, Sample
from brs.settings import BinningSettings, BoostSettings
from brs.tables.frames import FrameTable


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("settings", [{}, {"depths": (12,), "max_bin": 2000, "l2": 0.1, "column_share": 1}])
def test_the_stored_arrays_score_as_xgboost_does(n_classes, settings):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    level = rng.integers(40, size=6000)
    frame = pd.DataFrame(np.where(rng.random(x.shape) < 0.2, np.nan, x)).assign(
        level=[f"l{i}" for i in level]
    )
    signal = np.sin(9 * x[:, 0]) + x[:, 1] * x[:, 2] + np.cos(level) + rng.normal(0, 0.2, 6000)
    y = np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / (n_classes + 2))).astype(np.int32)
    table = learn_codes(FrameTable(frame), BinningSettings(n_codes=2000)).table
    model, _ = boost(Sample(table, Labels(y, n_classes)), BoostSettings(max_rounds=60, **settings), rng)
    booster = xgb.Booster({"nthread": 1}, model_file=bytearray(model.booster))
    margins = booster.inplace_predict(model.columns.apply(table.codes).T, predict_type="margin")
    expected = probabilities_of(per_class(margins))
    np.testing.assert_allclose(probabilities_of(model.logits(table.codes)), expected, atol=1e-5)
    assert np.mean(expected.argmax(axis=1) == y) > 0.6


def test_categories_written_as_whole_numbers_are_recognised():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(size, size=16_000) for name, size in {"a": 30, "b": 400}.items()})
    y = sum(rng.normal(size=400)[X[name]] for name in X) + rng.logistic(size=len(X)) > 1.5
    found, told = (
        roc_auc_score(y[8000:], model.fit(X[:8000], y[:8000]).predict_proba(X[8000:])[:, 1])
        for model in (brs.LogitBoost(random_state=0), brs.LogitBoost(categorical=["a", "b"], random_state=0))
    )
    assert found > told - 0.01 > 0.72
