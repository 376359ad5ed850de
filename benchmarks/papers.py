"""The two papers' result tables, rebuilt on public data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import brs
from benchmarks.suite import Task, auc, print_table, tasks
from brs.evaluation.comparison import against

EVERY_BIN = {"selection": {"n_bins": None, "gamma": 0}}
ORDINARY_FOREST = {"rf": {"balanced": False, "max_features": "sqrt", "n_estimators": 200}}
TABLE_1: list[tuple[str, str, dict[str, Any]]] = [
    ("RLR, all bins", "rlr", EVERY_BIN),
    ("LinearSVM, all bins", "linear_svm", EVERY_BIN),
    ("RLR", "rlr", {}),
    ("LogitBoost", "logitboost", {}),
    ("BinaryRF", "binary_rf", {}),
    ("RF", "rf", ORDINARY_FOREST),
]


def run(data: Path) -> None:
    """Table 1 of Nikulin and McLachlan on kdd09, and the slides' table on otto and margarine."""
    suite = tasks(data)
    rows = (row for name, task in suite.items() if name.startswith("kdd09") for row in _table_1(task))
    print_table("Table 1", ["Task", "Method", "Train", "CV", "Test", "Variables"], rows)
    header = ["Model", "m", "wPCC", "PCC", "AUC", "RMNL_10 better / worse", "RNB_10 better / worse"]
    for name in ("otto", "margarine"):
        chance = brs.proportional_chance(suite[name].load("test").y)
        print_table(f"{name} (proportional chance {chance:.4f})", header, _slides(suite[name]))


def _table_1(task: Task) -> Iterator[list[object]]:
    train, test = task.load("train"), task.load("test")
    for title, name, method in TABLE_1:
        settings = method | {"importance": False}
        model = brs.PropensityClassifier(models=[name], preset="paper", method=settings, random_state=0)
        model.fit(train.X, train.y)
        fitted, held_out = (auc(split.y, model.predict_proba(split.X)) for split in (train, test))
        yield [task.target, title, fitted, model.model_.validated_auc, held_out, len(model.selected_)]


def _slides(task: Task) -> Iterator[list[object]]:
    train, test = task.load("train"), task.load("test")
    searched: dict[str, Any] = {"max_features": "search", "random_state": 0}
    models: dict[str, Any] = {
        "RF": brs.RandomForest(500, balanced=True, **searched),
        "MNL": brs.MultinomialLogit(),
        "RMNL_10": brs.RandomMultinomialLogit(100, best_share=0.1, **searched),
        "NB": brs.NaiveBayes(),
        "RNB_10": brs.RandomNaiveBayes(100, best_share=0.1, **searched),
        "SVM": brs.RBFSVM(random_state=0),
    }
    scores = {name: model.fit(train.X, train.y).predict_proba(test.X) for name, model in models.items()}
    tests = brs.compare_models(test.y, scores)
    for name, model in models.items():
        predicted = np.unique(train.y)[scores[name].argmax(axis=1)]
        quality = [brs.wpcc(test.y, predicted), brs.pcc(test.y, predicted), auc(test.y, scores[name])]
        verdicts = [
            "" if name == own else "{} / {}".format(*against(tests, own, name))
            for own in ("RMNL_10", "RNB_10")
        ]
        yield [name, getattr(model, "max_features_", ""), *quality, *verdicts]
