"""The whole method as one estimator, with no servers."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from brs import threads
from brs.arrays import Floats
from brs.errors import InputError
from brs.estimators.base import Classifier, RandomState, RawInput, seed_of, table_of, vector
from brs.model import Model
from brs.models.catalog import COMMITTEE, check_models
from brs.scoring import Scoring
from brs.settings import make_settings
from brs.store.folder import load_model, save_model
from brs.tables.cells import as_text
from brs.tables.frames import to_arrow
from brs.tables.labels import Label, label_keys
from brs.tables.source import require_columns
from brs.training.fitting import fit_folds, select_variables
from brs.training.ingest import Roles, ingest
from brs.training.outcome import conclude
from brs.training.plan import with_own_names
from brs.training.problem import binarize, pose


class PropensityClassifier(RawInput, Classifier):
    """Binarization, random-set selection, the final models and their committee, on a raw table.

    Columns may hold numbers, text, categories and blanks. With `guard_leaks=True` and the same seed,
    it gives the scores of `brs train`.

    Parameters
    ----------
    models : the models to fit, by name; by default the five members and their committee.
    preset : "fast", "default" or "paper".
    method : settings that override the preset's, such as `{"folds": 10, "selection": {"phi": 0.1}}`.
    positive : the class that is ranked in validation and by `brs score`; by default the rarer of two.
    categorical : columns whose numbers are codes.
    guard_leaks : set aside row numbers and columns that give the label away, as `brs train` does.
    keep : columns that stay even if they are nearly empty or look like a leak.
    random_state : the seed. The same seed gives the same model for any `n_jobs`.
    n_jobs : threads; by default all cores.

    Attributes
    ----------
    model_ : the fitted `Model`.
    selected_ : the columns that the model reads, best first.
    validation_ : each model's out-of-fold measures. This and the rest are not saved with the model.
    significance_ : DeLong's test between every two models.
    importances_ : with `method={"importance": True}`, a table of permutation importance per bagged model.
    ratings_ : each variable's rating.
    set_aside_ : the reason for each column that was not used.
    """

    def __init__(
        self,
        *,
        models: Sequence[str] | None = None,
        preset: str = "default",
        method: Mapping[str, Any] | None = None,
        positive: Label | None = None,
        categorical: Sequence[str] = (),
        guard_leaks: bool = False,
        keep: Sequence[str] = (),
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.models = models
        self.preset = preset
        self.method = method
        self.positive = positive
        self.categorical = categorical
        self.guard_leaks = guard_leaks
        self.keep = keep
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows with a blank label are left out. Rows of one of `groups` stay in the same fold."""
        settings, models = make_settings(self.preset, self.method), check_models(self.models)
        table = table_of(self, X, reset=True)
        settings = with_own_names(settings, table)
        name = str(getattr(y, "name", None) or "y")
        y = _vector(y)
        outside = {name: _text(y, name)} | (
            {} if groups is None else {"groups": _text(_vector(groups), "groups")}
        )
        if (
            name in table.columns
            and _text(table.frame.iloc[:, table.columns.index(name)], name) == outside[name]
        ):
            raise InputError(f"The table still holds the target {name!r}. Drop that column from X.")
        roles = Roles(
            features=tuple(table.columns),
            targets=(name,),
            group=None if groups is None else "groups",
            categorical=frozenset(
                [*require_columns(self.categorical, table, "categorical"), *table.categorical]
            ),
            keep=frozenset(require_columns(self.keep, table, "to keep")),
            outside=outside,
        )
        with threads.budget(self.n_jobs):
            ingested = ingest(table, roles, {name: self.positive})
            binned = binarize(ingested, settings)
            seed = seed_of(self.random_state)
            problem = pose(ingested, binned, ingested.targets[0], settings, seed, guard=self.guard_leaks)
            selections = select_variables(problem)
            members = [model for model in models if model != COMMITTEE]
            fitted = threads.parallel_map(lambda model: fit_folds(problem, selections, model), members)
            outcome = conclude(problem, selections, fitted, models)
        for notice in (*ingested.notices, *binned.notices):
            warnings.warn(notice, stacklevel=2)
        classes = replace(outcome.model.classes, labels=_own_labels(y, outcome.model))
        n_positional = None if hasattr(self, "feature_names_in_") else len(table.columns)
        self._adopt(replace(outcome.model, classes=classes, n_positional=n_positional))
        self.validation_ = pd.DataFrame({c.name: c.metrics.as_dict() for c in outcome.candidates}).T
        self.ratings_ = outcome.ratings()
        self.significance_ = outcome.comparisons
        self.importances_ = outcome.importances
        self.set_aside_ = problem.set_aside
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities at the true class rates, in the order of `classes_`. Columns are found by name."""
        table = table_of(self, X, reset=False)
        with threads.budget(self.n_jobs):
            return Scoring(self.model_, table).probabilities()[:, self._order]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model folder that `brs.load` and `brs score` read."""
        check_is_fitted(self)
        save_model(self.model_, Path(path))

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.selected_ = model.columns
        labels = np.array(model.classes.labels)
        self._order = np.argsort(labels, kind="stable")
        self.classes_ = labels[self._order]


def load(path: str | os.PathLike[str]) -> PropensityClassifier:
    """Read a model folder as a fitted `PropensityClassifier`, whose parameters are the defaults."""
    model = load_model(Path(path))
    estimator = PropensityClassifier(positive=model.classes.positive_label)
    estimator._adopt(model)
    if model.n_positional:
        estimator.n_features_in_ = model.n_positional
    else:
        estimator.feature_names_in_ = np.array(model.columns, object)
    return estimator


def _vector(values: Any) -> pd.Series:
    if isinstance(values, pd.Series):
        return values
    return pd.Series(vector(np.array(values, object) if isinstance(values, list) else values))


def _text(values: pd.Series, name: str) -> pa.Array:
    return as_text(to_arrow(values), name)


def _own_labels(y: pd.Series, model: Model) -> tuple[Label, ...]:
    """The classes with the types that the caller gave them: "1" stays text, and 1.0 a float."""
    distinct = y.dropna().value_counts().index.tolist()
    if not all(isinstance(label, Label) for label in distinct) or len(set(map(type, distinct))) > 1:
        return model.classes.labels
    own = dict(reversed(list(zip(label_keys(distinct), distinct, strict=True))))
    return tuple(own[key] for key in label_keys(model.classes.labels))
