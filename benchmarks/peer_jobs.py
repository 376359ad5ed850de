"""What a pandas user would run in place of a brs command."""

import pickle
import sys
from pathlib import Path

import pandas as pd

from benchmarks import peers


def train_lightgbm(table: str, model: str) -> None:
    X = pd.read_csv(table, sep="\t")
    y, text = X.pop("y"), peers.text_columns(X)
    Path(model).write_bytes(pickle.dumps((peers.fit_lightgbm(X, y), text)))


def test_lightgbm(table: str, model: str) -> None:
    from benchmarks.suite import auc

    fitted, text = pickle.loads(Path(model).read_bytes())
    X = pd.read_csv(table, sep="\t")
    print(auc(X.pop("y"), fitted.predict_proba(peers.for_lightgbm(X, text))))


def score_catboost(table: str, model: str, id_column: str, out: str) -> None:
    fitted = pickle.loads(Path(model).read_bytes())
    names = fitted.feature_names_
    text = [names[i] for i in fitted.get_cat_feature_indices()]
    X = pd.read_csv(table, usecols=[id_column, *names], dtype=dict.fromkeys(text, "str"))
    scores = fitted.predict_proba(peers.for_catboost(X[names], text))[:, 1]
    X[[id_column]].assign(score=scores).to_csv(out, index=False)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
