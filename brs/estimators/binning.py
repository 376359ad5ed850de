"""Binarization and MDL discretisation as transformers."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from brs import threads
from brs.binning.matrix import BinLayout
from brs.binning.mdl import mdl_cuts
from brs.binning.variables import bin_ranges
from brs.estimators.base import RawInput, apply_codes, labels_of, learn_all_codes, settings_of, table_of
from brs.models.encodings import class_counts
from brs.settings import BinningSettings


class Binarizer(RawInput, TransformerMixin, BaseEstimator):
    """Raw columns to the papers' sparse binary matrix: a column per bin, with blanks as a bin.

    Constant and nearly empty variables are removed, and so are bins with too few rows.

    Parameters
    ----------
    n_bins : about how many bins a number gets.
    cuts : "quantiles", or "subintervals" for the paper's 1,000 equal parts merged by weight.
    min_bin_share : the secondary trimming; a bin with a smaller share of the rows is merged or left out.
    categorical : columns whose numbers are codes.
    n_jobs : threads; by default all cores.

    Attributes
    ----------
    variables_ : the variables that were kept.
    variable_of_bin_ : for each output column, its index in `variables_`.
    set_aside_ : the reason for each column that was removed.
    """

    def __init__(
        self,
        n_bins: int = 10,
        *,
        cuts: str = "quantiles",
        min_bin_share: float = 0.002,
        categorical: Sequence[str] = (),
        n_jobs: int | None = None,
    ) -> None:
        self.n_bins = n_bins
        self.cuts = cuts
        self.min_bin_share = min_bin_share
        self.categorical = categorical
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        settings = settings_of(self, BinningSettings)
        with threads.budget(self.n_jobs):
            binned = learn_all_codes(table_of(self, X, reset=True), settings, self.categorical)
        self.variables_, self.set_aside_ = binned.table.variables, binned.set_aside
        self._layout = BinLayout.of(binned.table)
        sizes = self._layout.matrix(binned.table.codes).sizes()
        self._kept = np.flatnonzero(sizes >= settings.min_bin_rows(binned.table.n_rows))
        self.variable_of_bin_ = self._layout.variable_of_bin[self._kept]
        return self

    def transform(self, X: Any) -> sp.csr_matrix:
        table = table_of(self, X, reset=False)
        return self._layout.one_hot(apply_codes(table, self.variables_))[:, self._kept]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Names such as "tenure: > 12 and <= 24"."""
        check_is_fitted(self)
        names = [f"{v.name}: {v.describe(*span)}" for v in self.variables_ for span in bin_ranges(v)]
        return np.array(names, object)[self._kept]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


class MDLDiscretizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fayyad and Irani's supervised discretisation: each number becomes its interval's index, from 0.

    Interval i holds the x with `cuts_[j][i - 1] < x <= cuts_[j][i]`. NaN gets the index after the last.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        labels = labels_of(y)[1]
        self.cuts_ = []
        for column in values.T:
            rows = np.flatnonzero(~np.isnan(column))
            distinct, index = np.unique(column[rows], return_inverse=True)
            starts = mdl_cuts(class_counts(index, len(distinct), labels.take(rows))) if len(rows) else index
            self.cuts_.append(distinct[starts - 1] / 2 + distinct[starts] / 2)
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.int64]:
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        pairs = zip(self.cuts_, values.T, strict=True)
        return np.column_stack([np.searchsorted(cuts, column) + np.isnan(column) for cuts, column in pairs])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags
