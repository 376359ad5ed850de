"""What the estimators share: scikit-learn's conventions for inputs, labels and seeds."""

import inspect
import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from brs import threads
from brs.arrays import Floats
from brs.binning.coder import Coder
from brs.binning.dated import Dated
from brs.binning.table import Binned, Codes, bin_table, no_usable_column
from brs.binning.variables import Variable
from brs.errors import InputError, Notice
from brs.models.scorer import probabilities_of
from brs.sample import Labels
from brs.settings import BinningSettings, Section, explain
from brs.tables.cells import read_cells
from brs.tables.frames import FrameTable
from brs.tables.source import require_columns
from brs.tables.spool import Spool

RandomState = int | np.random.RandomState | None
Kind = TypeVar("Kind", bound=Section)


class SparseInput:
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        return tags


class RawInput:
    """An estimator whose columns may hold numbers, text, categories and blanks."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier that is defined by its `_logits`."""

    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities at the true class rates, in the order of `classes_`."""
        check_is_fitted(self)
        with threads.budget(getattr(self, "n_jobs", 1)):
            return probabilities_of(self._logits(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _logits(self, X: Any) -> Floats:
        raise NotImplementedError


def warn(notices: Iterable[str]) -> None:
    """Give notices as warnings, from the line outside brs that made the call."""
    for notice in notices:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("brs", "contextlib"):
            frame, level = frame.f_back, level + 1
        warnings.warn(notice, Notice, stacklevel=level)


def seed_of(random_state: RandomState) -> int:
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def rng_of(random_state: RandomState) -> np.random.Generator:
    return np.random.default_rng(seed_of(random_state))


def settings_of(estimator: BaseEstimator, kind: type[Kind], **others: Any) -> Kind:
    """Checked settings from the estimator's parameters of the same names, and from `others`."""
    own = {key: value for key, value in estimator.get_params(deep=False).items() if key in kind.model_fields}
    try:
        return kind.model_validate(
            {k: v.item() if isinstance(v, np.generic) else v for k, v in own.items()} | others
        )
    except ValidationError as error:
        raise explain(error, kind) from None


def vector(y: ArrayLike | None) -> NDArray[Any]:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(y, warn=True)


def labels_of(y: ArrayLike | None, n_rows: int | None = None) -> tuple[NDArray[Any], Labels]:
    y = vector(y)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    if n_rows is not None and n_rows != len(y):
        raise InputError(f"X has {n_rows:,} rows, but y has {len(y):,}.")
    classes, numbers = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("y has only one class. At least two are needed.")
    return classes, Labels(numbers.astype(np.int32), len(classes))


def dense(X: Any) -> NDArray[Any]:
    return X.toarray() if sp.issparse(X) else X


def table_of(estimator: BaseEstimator, X: Any, *, reset: bool) -> FrameTable:
    """Raw input as a table. Named columns are later found by name, and the others by position."""
    if not reset:
        check_is_fitted(estimator)
    named = reset or hasattr(estimator, "feature_names_in_")
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame) and named:
        table = FrameTable(X)
        if reset:
            estimator.n_features_in_ = X.shape[1]
            estimator.feature_names_in_ = np.array(table.columns, object)
        return table
    if not reset and named and not hasattr(estimator, "n_features_in_"):
        raise InputError("This model finds its columns by name. Pass a DataFrame.")
    checks = {"dtype": None, "ensure_all_finite": False, "accept_sparse": True}
    values = dense(
        validate_data(estimator, X.to_numpy() if isinstance(X, pd.DataFrame) else X, reset=reset, **checks)
    )
    names = getattr(estimator, "feature_names_in_", [f"x{i}" for i in range(values.shape[1])])
    return FrameTable(pd.DataFrame(values, columns=names, copy=False))


def learn_codes(table: FrameTable, settings: BinningSettings, categorical: Collection[str] = ()) -> Binned:
    """At most one variable per column, under the column's name. A date gives its age."""
    binned = learn_all_codes(table, settings, categorical)
    ages = [not isinstance(v, Dated) or v.measure == "age" for v in binned.table.variables]
    coded = binned.table if all(ages) else binned.table.take(np.flatnonzero(ages))
    variables = tuple(replace(v, name=v.columns[0]) if isinstance(v, Dated) else v for v in coded.variables)
    return replace(binned, table=replace(coded, variables=variables))


def learn_all_codes(table: FrameTable, settings: BinningSettings, categorical: Collection[str]) -> Binned:
    spool = Spool()
    try:
        for block in table.blocks(table.columns):
            spool.append(read_cells(block.columns, table.columns, block.decimal))
        if not spool.n_rows:
            raise InputError("The table has no rows.")
        codes = {*require_columns(list(categorical), table, "categorical"), *table.categorical}
        binned = bin_table(spool, table.columns, settings, codes)
    finally:
        spool.close()
    if not binned.table.variables:
        raise InputError(f"{no_usable_column(binned.set_aside)} It has n_samples={spool.n_rows}.")
    return binned


def apply_codes(table: FrameTable, variables: tuple[Variable, ...]) -> Codes:
    coder = Coder(variables, table)
    parts = list(map(coder.codes, table.blocks(coder.columns)))
    warn(coder.notices())
    return np.hstack([np.empty((len(variables), 0), np.uint16), *parts])
