"""The whole method as one estimator, with no servers."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from brs import threads
from brs.arrays import Floats
from brs.binning.calendar import Calendar
from brs.days import resolve_day
from brs.errors import InputError, suggestion
from brs.estimators.base import Classifier, RandomState, RawInput, seed_of, table_of, vector, warn
from brs.evaluation import details
from brs.evaluation.profit import Stakes
from brs.explain.contributions import Explainer
from brs.job import Job, checked
from brs.model import Model
from brs.models.catalog import COMMITTEE, check_models
from brs.scoring import Scoring
from brs.settings import make_settings
from brs.store.folder import load_model, save_model
from brs.tables.cells import as_text
from brs.tables.dates import DateOrder
from brs.tables.frames import FrameTable, to_arrow
from brs.tables.labels import Label, label_keys
from brs.tables.source import require_columns
from brs.training.fitting import fit_folds, select_variables
from brs.training.guards import leak_notices
from brs.training.ingest import Roles, ingest
from brs.training.outcome import NOTHING_LEARNT, conclude
from brs.training.plan import with_own_names
from brs.training.problem import binarize, pose

GROUPS, WEIGHTS = "fit's groups", "fit's weights"  # Names that no column of a table has.
BASELINE = "(baseline)"


class PropensityClassifier(RawInput, Classifier):
    """Binarization, random-set selection, the final models and their committee, on a raw table.

    Columns may hold numbers, text, categories and blanks. On a DataFrame and with the same seed, it gives the
    scores of `brs train`. That command's notices, and those of `brs score`, come as warnings.

    Parameters
    ----------
    models : the models to fit, by name; by default the five members and their committee.
    preset : "fast", "default" or "paper".
    method : settings that override the preset's, such as `{"folds": 10, "selection": {"phi": 0.1}}`.
    positive : the class that is ranked in validation and by `brs score`; by default 1, yes or true, else the
        rarer of two.
    categorical : columns whose numbers are codes.
    time : the column of X that dates a row. Later rows are then validated by earlier ones.
    horizon : the days that an outcome takes. Rows whose outcome is not known by `as_of` are left out.
    date_order : "day-first" or "month-first", where a column of dates does not show it.
    as_of : the day that X describes, as a date, "today" or "today-90d". Ages of dates are counted from it,
        also when predicting, unless the call gives another day or the dates in X run past it.
    guard_leaks : set aside row numbers and columns that give the label away, as `brs train` does.
        By default it is on for a DataFrame, and off for an array.
    keep : columns that stay even if they are nearly empty or look like a leak.
    value, cost : what a response is worth and what a contact costs. `scores` then says whom to contact.
    random_state : the seed. The same seed gives the same model for any `n_jobs`.
    n_jobs : threads; by default all cores.

    Attributes
    ----------
    model_ : the fitted `Model`.
    selected_ : the columns that the model reads, those that it relies on most first.
    validation_ : each model's out-of-fold measures. This and the rest are not saved with the model.
    significance_ : DeLong's test between every two models.
    importances_ : with `method={"importance": True}`, a table of permutation importance per bagged model.
    reliance_ : the AUC that held-out rows lose when a column is shuffled, for the leading columns.
    ratings_ : each variable's rating by balanced random sets, which selection uses.
    periods_ : with `time`, the AUC in each validated period.
    campaign_ : with `value` and `cost`, the best cut-off and the profit curve.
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
        time: str | None = None,
        horizon: int | None = None,
        date_order: DateOrder | None = None,
        as_of: date | str | None = None,
        guard_leaks: bool | None = None,
        keep: Sequence[str] = (),
        value: float | None = None,
        cost: float | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.models = models
        self.preset = preset
        self.method = method
        self.positive = positive
        self.categorical = categorical
        self.time = time
        self.horizon = horizon
        self.date_order = date_order
        self.as_of = as_of
        self.guard_leaks = guard_leaks
        self.keep = keep
        self.value = value
        self.cost = cost
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Self:
        """Rows with a blank label are left out. Rows of one of `groups` stay in the same fold.

        `weights` says how many of the population each row stands for, where rows were sampled. It is not
        scikit-learn's `sample_weight`: a weight of 2 does not give the model that a repeated row would.
        """
        settings, models = make_settings(self.preset, self.method), check_models(self.models)
        job = self._job()
        stakes = None if job.value is None or job.cost is None else Stakes(job.value, job.cost)
        calendar = Calendar(job.date_order, resolve_day(job.as_of), horizon=job.horizon)
        guard = hasattr(X, "columns") if self.guard_leaks is None else self.guard_leaks
        table = table_of(self, X, reset=True)
        settings = with_own_names(settings, table)
        name = str(getattr(y, "name", None) or "y")
        y = _vector(y)
        beside = {name: y} | {
            key: _vector(own) for key, own in [(GROUPS, groups), (WEIGHTS, weights)] if own is not None
        }
        outside = {key: _text(own, key) for key, own in beside.items()}
        time = require_columns([self.time], table, "the time")[0] if self.time else None
        if (
            name in table.columns
            and _text(table.frame.iloc[:, table.columns.index(name)], name) == outside[name]
        ):
            raise InputError(f"The table still holds the target {name!r}. Drop that column from X.")
        roles = Roles(
            features=tuple(column for column in table.columns if column != time),
            targets=(name,),
            group=None if groups is None else GROUPS,
            time=time,
            weight=None if weights is None else WEIGHTS,
            categorical=frozenset(
                [*require_columns(self.categorical, table, "categorical"), *table.categorical]
            ),
            keep=frozenset(require_columns(self.keep, table, "to keep")),
            outside=outside,
        )
        with threads.budget(self.n_jobs):
            ingested = ingest(table, roles, {name: self.positive}, calendar)
            if stakes and ingested.targets[0].classes.positive is None:
                raise InputError(f"value and cost need two classes, but {name!r} has more. Leave them out.")
            binned = binarize(ingested, settings, guard=guard)
            problem = pose(
                ingested, binned, ingested.targets[0], settings, seed_of(self.random_state), guard=guard
            )
            selections = select_variables(problem)
            members = [model for model in models if model != COMMITTEE]
            fitted = threads.parallel_map(lambda model: fit_folds(problem, selections, model), members)
            outcome = conclude(problem, selections, fitted, models, stakes)
        learnt = [] if outcome.learnt_something else [NOTHING_LEARNT]
        warn(
            [*ingested.notices, *binned.notices, *problem.notices, *leak_notices(problem.set_aside), *learnt]
        )
        classes = replace(outcome.model.classes, labels=_own_labels(y, outcome.model))
        n_positional = None if hasattr(self, "feature_names_in_") else len(table.columns)
        self._adopt(replace(outcome.model, classes=classes, n_positional=n_positional))
        self.validation_ = pd.DataFrame({c.name: c.metrics.as_dict() for c in outcome.candidates}).T
        self.reliance_ = pd.Series(outcome.reliance.losses, name="auc_lost")
        self.ratings_ = details.ratings(outcome)
        self.significance_ = details.comparisons(outcome)
        self.importances_ = details.importances(outcome)
        self.set_aside_ = problem.set_aside
        self.periods_ = outcome.periods()
        self.campaign_ = outcome.campaign
        return self

    def predict_proba(self, X: Any, *, as_of: date | str | None = None) -> Floats:
        """Probabilities at the true class rates, in the order of `classes_`. Columns are found by name."""
        with self._scoring(table_of(self, X, reset=False), as_of) as scoring:
            return scoring.probabilities()[:, self._order]

    def scores(
        self,
        X: Any,
        *,
        id: str | None = None,
        reasons: int = 0,
        top: int | None = None,
        as_of: date | str | None = None,
    ) -> pd.DataFrame:
        """The table that `brs score` writes, with the index of X. The arguments are that command's flags."""
        table = table_of(self, X, reset=False)
        with self._scoring(table, as_of) as scoring:
            scores = scoring.table(id, reasons, top)
        return scores.to_pandas().set_axis(_index(X, table))

    def contributions(
        self, X: Any, *, label: Label | None = None, as_of: date | str | None = None
    ) -> pd.DataFrame:
        """What each cell of X adds to its row's log-odds, beside the average customer's in "(baseline)".

        A row sums to the log-odds of `label` against the other classes. By default that is the positive
        class, or with more than two the row's predicted one. Columns that the model does not use get 0.
        """
        table = table_of(self, X, reset=False)
        chosen = None if label is None else self._class_number(label)
        out, start = np.zeros((len(table.frame), len(table.columns) + 1)), 0
        with self._scoring(table, as_of) as scoring:
            explainer = Explainer(self.model_)
            used = [table.columns.index(own) for own in require_columns(explainer.columns, table, "used")]
            for scored in scoring.blocks():
                rows, start = slice(start, scoring.n_rows), scoring.n_rows
                subjects = explainer.subjects(scored.probabilities)
                if chosen is not None:
                    subjects[:] = chosen
                out[rows, used] = explainer.contributions(scored.codes, scored.probabilities, subjects)
                out[rows, -1] = explainer.baselines[subjects]
        return pd.DataFrame(out, _index(X, table), [*table.frame.columns, BASELINE], copy=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model folder that `brs.load` and `brs score` read."""
        check_is_fitted(self)
        save_model(self.model_, Path(path))

    def _job(self) -> Job:
        """Check the parameters that are also job settings."""
        names = ("value", "cost", "date_order", "as_of", "horizon")
        return checked(Job, {"data": "X"} | {name: getattr(self, name) for name in names})

    def _class_number(self, label: Label) -> int:
        labels = self.model_.classes.labels
        *keys, key = label_keys([*labels, label])
        if key not in keys:
            raise InputError(f"There is no class {label!r}. {suggestion(str(label), map(str, labels))}")
        return keys.index(key)

    @contextmanager
    def _scoring(self, table: FrameTable, as_of: date | str | None) -> Iterator[Scoring]:
        """Yield a pass over the table, and warn of its notices afterwards."""
        job = self._job()
        calendar = Calendar(job.date_order, resolve_day(as_of), assumed=resolve_day(job.as_of))
        scoring = Scoring(self.model_, table, calendar)
        with threads.budget(self.n_jobs):
            yield scoring
        warn(scoring.notices())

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


def _index(X: Any, table: FrameTable) -> pd.Index:
    return (X if isinstance(X, pd.DataFrame) else table.frame).index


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
