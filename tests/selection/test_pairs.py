import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import brs


@pytest.mark.parametrize("width", [20, 600])
def test_variables_that_matter_only_together_are_kept_and_used(width, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(6000, width)).round(2)).add_prefix("v")
    truth = expit(-2 + 1.2 * np.sign(X["v7"] * X["v13"]) + 0.5 * X["v0"])
    y = rng.random(6000) < truth
    model = brs.PropensityClassifier(preset="fast", method={"importance": True}, random_state=0)
    model.fit(X[:4000], y[:4000]).save(tmp_path / "model")
    assert {"v7", "v13"} <= set(model.selected_)
    assert model.importances_["rmnl"]["variable"].iloc[0] in ("v7 x v13", "v13 x v7")
    scores = brs.load(tmp_path / "model").predict_proba(X[4000:])[:, 1]
    assert roc_auc_score(y[4000:], scores) > roc_auc_score(y[4000:], truth[4000:]) - 0.025


def test_chance_makes_no_pairs():
    rng = np.random.default_rng(1)
    model = brs.PropensityClassifier(models=["nb"], random_state=0)
    model.fit(rng.normal(size=(3000, 300)), rng.random(3000) < 0.2)
    assert not any(len(fold.pairs) for fold in model.model_.bags[0].folds)
