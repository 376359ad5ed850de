"""The main job on public tables, at default settings."""

import json

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import brs
from brs.binning.calendar import Calendar
from brs.report.summary import summarise
from brs.settings import make_settings
from brs.tables.frames import FrameTable
from brs.training.guards import LEAK
from brs.training.ingest import Roles, ingest
from brs.training.problem import binarize, pose
from support import outcome_of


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


def guarded(table, target, unused=(), group=None):
    """The columns that the guards set aside, and no others."""
    features = tuple(table.columns.drop([target, *unused, *filter(None, [group])]))
    read, settings = (
        ingest(FrameTable(table), Roles(features, (target,), group=group), {}, Calendar()),
        make_settings(),
    )
    binned = binarize(read, settings, guard=True)
    set_aside = pose(read, binned, read.targets[0], settings, 0, guard=True).set_aside
    return {name for name, why in set_aside.items() if why.startswith((LEAK, "a row number"))}


def test_the_guards_take_the_ids_and_nothing_legitimate(public_data):
    for task in json.loads((public_data / "tasks.json").read_text()):
        table = pd.read_csv(public_data / task["data"] / "train.csv.gz", low_memory=False)
        unused = [name for name in task["drop"] if name != "duration"]  # Strong, but no giveaway.
        found = guarded(table, task["target"], unused, task.get("group"))
        assert found == ({task["id"]} if "id" in task else set()), task["name"]
    assert not guarded(pd.read_csv(public_data / "raw" / "Telco-Customer-Churn.csv.gz"), "Churn")


@pytest.mark.parametrize(
    ("data", "target", "unused", "dominant"),
    [
        ("bank", "y", [], "duration"),
        ("bank", "y", ["duration"], None),
        ("coil2000", "CARAVAN", [], None),
        ("kdd09", "churn", ["orig_row", "sample_weight", "appetency", "upselling"], None),
    ],
)
def test_only_a_column_that_dominates_is_pointed_out(public_data, data, target, unused, dominant):
    table = pd.read_csv(public_data / data / "train.csv.gz", low_memory=False).drop(columns=unused)
    notices = summarise(outcome_of(table, target)).notices
    assert [notice.split(" dominates")[0] for notice in notices] == [f"One column, {dominant!r},"] * bool(
        dominant
    )
