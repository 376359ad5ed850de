"""The main job on public tables, at default settings."""

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import brs


@pytest.mark.parametrize(("target", "floor"), [("churn", 0.735), ("appetency", 0.845), ("upselling", 0.855)])
def test_kdd_cup_2009(public_data, target, floor):
    train, test = (
        pd.read_csv(public_data / "kdd09" / f"{part}.csv.gz", low_memory=False) for part in ("train", "test")
    )
    model = brs.PropensityClassifier(guard_leaks=True, random_state=0).fit(
        train.filter(like="Var"), train[target]
    )
    auc = roc_auc_score(test[target], model.predict_proba(test)[:, 1])
    assert auc >= floor
    assert model.model_.validated_auc == pytest.approx(auc, abs=0.03)


def test_the_columns_computed_from_the_label_are_set_aside(public_data):
    table = pd.read_csv(public_data / "raw" / "BankChurners.csv.gz")
    model = brs.PropensityClassifier(preset="fast", guard_leaks=True, random_state=0)
    model.fit(table.drop(columns="Attrition_Flag"), table["Attrition_Flag"])
    assert set(model.set_aside_) == {"CLIENTNUM", *table.columns[-2:]}
