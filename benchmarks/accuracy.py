"""Test AUC, log loss and time on the public tasks, at every tool's default settings."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import brs
from benchmarks import peers
from benchmarks.suite import Split, auc, print_table, tasks, timed

COIL_MAILING = 800

Tool = Callable[[Split, Split], np.ndarray]  # Fits on the first, and gives probabilities for the second.


def ours(train: Split, test: Split, preset: str) -> np.ndarray:
    model = brs.PropensityClassifier(preset=preset, random_state=0)
    return model.fit(train.X, train.y, train.groups).predict_proba(test.X)


TOOLS: dict[str, Tool] = {
    "brs": lambda train, test: ours(train, test, "default"),
    "brs fast": lambda train, test: ours(train, test, "fast"),
    "CatBoost": lambda train, test: peers.catboost(train.X, train.y, test.X),
    "LightGBM": lambda train, test: peers.lightgbm(train.X, train.y, test.X),
}


def run(data: Path) -> None:
    suite, recorded = tasks(data), json.loads((data / "peers.json").read_text())
    for name in ("coil2000", "margarine"):  # Compiles or loads every kernel, for two classes and for more.
        split = suite[name].load("train")
        ours(split, split, "fast")
    results, buyers = [], {}

    def rows() -> Iterator[list[object]]:
        for name, task in suite.items():
            train, test = task.load("train"), task.load("test")
            row: list[object] = [name]
            for tool, work in TOOLS.items():
                p, seconds = timed(work, train, test)
                results.append((tool, auc(test.y, p), log_loss(test.y, p), seconds))
                row.append("{1:.4f} / {2:.4f} / {3:.1f} s".format(*results[-1]))
                if name == "coil2000":
                    buyers[tool] = test.y[np.argsort(-p[:, 1])[:COIL_MAILING]].sum()
            yield [*row, recorded[name]["autogluon"]["auc"], max(p["auc"] for p in recorded[name].values())]
        by_tool = pd.DataFrame(results).groupby(0, sort=False).agg({1: "mean", 2: "mean", 3: "sum"})
        means = ["{:.4f} / {:.4f} / {:.1f} s".format(*values) for values in by_tool.to_numpy()]
        yield [
            "mean (total time)",
            *means,
            np.mean([recorded[name]["autogluon"]["auc"] for name in suite]),
            "",
        ]

    print_table(
        "AUC / log loss / time", ["Task", *TOOLS, "AutoGluon, recorded", "Best recorded peer"], rows()
    )
    print_table(f"Buyers among CoIL's top {COIL_MAILING}", list(buyers), [list(buyers.values())])
