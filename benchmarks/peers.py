"""CatBoost and LightGBM at their defaults, with text columns passed as categories."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:  # Each is loaded only where it is used, so that the other adds nothing to its memory.
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier


def text_columns(X: pd.DataFrame) -> list[str]:
    return [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]


def for_catboost(X: pd.DataFrame, text: list[str]) -> pd.DataFrame:
    return X.assign(**{name: X[name].astype("str").fillna("") for name in text})


def fit_catboost(X: pd.DataFrame, y: pd.Series) -> "CatBoostClassifier":
    from catboost import CatBoostClassifier

    text = text_columns(X)
    model = CatBoostClassifier(cat_features=text, random_seed=0, verbose=False, allow_writing_files=False)
    return model.fit(for_catboost(X, text), y)


def catboost(X: pd.DataFrame, y: pd.Series, test: pd.DataFrame) -> np.ndarray:
    return fit_catboost(X, y).predict_proba(for_catboost(test, text_columns(X)))


def fit_lightgbm(X: pd.DataFrame, y: pd.Series) -> "LGBMClassifier":
    from lightgbm import LGBMClassifier

    for name in text_columns(X):
        X[name] = X[name].astype("category")
    return LGBMClassifier(random_state=0, verbose=-1).fit(X, y)


def for_lightgbm(test: pd.DataFrame, text: list[str]) -> pd.DataFrame:
    return test.assign(**{name: test[name].astype("str").astype("category") for name in text})


def lightgbm(X: pd.DataFrame, y: pd.Series, test: pd.DataFrame) -> np.ndarray:
    return fit_lightgbm(X.copy(), y).predict_proba(for_lightgbm(test, text_columns(X)))
