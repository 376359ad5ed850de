"""Other kinds of table: small ones of numbers, and ones whose categories are written as whole numbers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import StratifiedKFold

from benchmarks import peers
from benchmarks.accuracy import TOOLS, Tool
from benchmarks.suite import Split, auc, print_table, tasks

FOLDS = 3


def extra_trees(train: Split, test: Split) -> np.ndarray:
    forest = ExtraTreesClassifier(300, min_samples_leaf=2, n_jobs=-1, random_state=0)
    return forest.fit(train.X, train.y).predict_proba(test.X)


def tables(data: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    for name in ("breast_cancer", "wine", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, X, y
    X, progress = datasets.load_diabetes(return_X_y=True, as_frame=True)
    yield "diabetes, top quarter", X, progress > progress.quantile(0.75)
    X, y = datasets.make_classification(
        1500, 20, n_informative=6, weights=[0.85], flip_y=0.05, random_state=0
    )
    yield "synthetic clusters", pd.DataFrame(X).add_prefix("x"), pd.Series(y)
    X, value = datasets.make_friedman1(1000, 15, noise=3, random_state=0)
    yield "synthetic Friedman", pd.DataFrame(X).add_prefix("x"), pd.Series(value > np.quantile(value, 0.8))
    telco = pd.read_csv(data / "raw/Telco-Customer-Churn.csv.gz", na_values=" ")
    yield "Telco, coded", coded(telco.drop(columns=["customerID", "Churn"])), telco["Churn"]
    cards = pd.read_csv(data / "raw/BankChurners.csv.gz").iloc[:, 1:-2]
    yield "BankChurners, coded", coded(cards.iloc[:, 1:]), cards.iloc[:, 0]
    orange = tasks(data)["kdd09-churn"].load("train")
    yield "kdd09-churn's categories, coded", coded(orange.X[peers.text_columns(orange.X)]), orange.y


def coded(X: pd.DataFrame) -> pd.DataFrame:
    """Each category's levels as whole numbers in random order. No tool is told that they are codes."""
    rng, codes = np.random.default_rng(0), {}
    for name in peers.text_columns(X):
        numbers, levels = pd.factorize(X[name], use_na_sentinel=False)
        codes[name] = rng.permutation(len(levels))[numbers]
    return X.assign(**codes)


def cross_validated(tool: Tool, X: pd.DataFrame, y: pd.Series) -> float:
    scores = []
    for parts in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, y):
        train, test = (Split(X.iloc[rows], y.iloc[rows], None) for rows in parts)
        scores.append(auc(test.y, tool(train, test)))
    return float(np.mean(scores))


def run(data: Path) -> None:
    tools = {name: TOOLS[name] for name in ("brs", "CatBoost", "LightGBM")} | {"Extra trees": extra_trees}
    rows = (
        [name, f"{len(X):,} x {X.shape[1]}", *(cross_validated(tool, X, y) for tool in tools.values())]
        for name, X, y in tables(data)
    )
    print_table(f"Mean AUC over {FOLDS} folds", ["Table", "Size", *tools], rows)
