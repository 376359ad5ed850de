"""RLR, balanced random sets around any classifier, and mean-variance filtering."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from brs import threads
from brs.arrays import Floats
from brs.errors import InputError
from brs.estimators.base import Classifier, RandomState, SparseInput, labels_of, rng_of, settings_of
from brs.estimators.matrices import as_matrix
from brs.models.scorer import log_of, per_class, probabilities_of
from brs.models.stack import fit_stack
from brs.selection.filtering import mean_variance_filter
from brs.selection.random_sets import draw_sets
from brs.selection.ridge import RidgeProblem, signs
from brs.settings import SelectionSettings, SetSettings

NUMBERS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class RLRClassifier(SparseInput, Classifier):
    """Regularised linear regression on labels in {-1, 1}; with more classes, each against the rest.

    It minimises `phi * n * |w|^2 + sum(xi * (y - X w - b)^2)`, where n is the sum of the row weights xi.
    Probabilities are a logistic function of the scores, fitted on the training rows.

    Parameters
    ----------
    phi : the ridge strength.
    solver : "cg" for conjugate gradients, or "steepest" for the paper's descent with its exact step.
    tol : stop when the gradient has shrunk to this share of its start.
    max_iter : most iterations.
    """

    def __init__(
        self, phi: float = 0.01, *, solver: str = "cg", tol: float = 1e-6, max_iter: int = 10_000
    ) -> None:
        self.phi = phi
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        if self.solver not in ("cg", "steepest") or not self.phi >= 0:
            raise InputError(
                f"solver is 'cg' or 'steepest' and phi at least 0, not {self.solver!r} and {self.phi}."
            )
        values, y = validate_data(self, X, y, **NUMBERS)
        self.classes_, labels = labels_of(y)
        xi = np.ones(len(labels)) if sample_weight is None else _row_weights(sample_weight, len(labels))
        matrix, rows = as_matrix(values), np.flatnonzero(xi)
        problem = RidgeProblem(matrix, rows, signs(labels.y[rows], labels.n_classes), xi[rows])
        solve = problem.conjugate_gradients if self.solver == "cg" else problem.steepest_descent
        linear, self.n_iter_ = solve(self.phi, self.tol, self.max_iter)
        if self.n_iter_ == self.max_iter:
            warnings.warn(
                f"RLR did not converge in {self.max_iter} iterations.", ConvergenceWarning, stacklevel=2
            )
        self.coef_, self.intercept_ = linear.coef.T, linear.intercept
        self._calibration = fit_stack(
            [per_class(linear.scores(matrix, rows))], labels.take(rows), weights=xi[rows]
        )
        return self

    def regression(self, X: ArrayLike) -> Floats:
        """The paper's u = X w + b: shape (rows, 1) for two classes, else (rows, classes)."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **NUMBERS) @ self.coef_.T + self.intercept_

    def _logits(self, X: Any) -> Floats:
        return self._calibration.combine([per_class(self.regression(X))])


class BalancedRandomSets(MetaEstimatorMixin, Classifier):
    """The average of one classifier fitted on each of m balanced random sets, RS(alpha, beta, m).

    Their scores are turned into probabilities at the true class rates on the rows that the sets left out.

    Parameters
    ----------
    estimator : any scikit-learn classifier, by default `RLRClassifier()`.
        `LinearSVC(dual=False)` gives the linear SVM; its dual solver is not repeatable across threads.
    n_sets : m.
    positive_share : alpha, as a share of the rarer class.
    k : beta / alpha.
    random_state, n_jobs : the seed, and threads (by default all cores).

    Attributes
    ----------
    estimators_, sets_ : the fitted classifiers, and the rows of each.
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_sets: int = 100,
        positive_share: float = 0.9,
        k: float = 1.0,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_sets = n_sets
        self.positive_share = positive_share
        self.k = k
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike) -> Self:
        X = self._checked(X, reset=True)
        self.classes_, labels = labels_of(y, n_rows=X.shape[0])
        rng = rng_of(self.random_state)
        sets = draw_sets(labels, settings_of(self, SetSettings, max_rows=10**9), rng)
        seeds = rng.integers(2**31, size=len(sets)).tolist()

        def fit_one(i: int) -> BaseEstimator:
            member = clone(self._base())
            member.set_params(
                **{key: seeds[i] for key in member.get_params() if key.endswith("random_state")}
            )
            return member.fit(_safe_indexing(X, sets[i].rows), labels.y[sets[i].rows])

        self.sets_ = [random_set.rows for random_set in sets]
        with threads.budget(self.n_jobs):
            self.estimators_ = threads.parallel_map(fit_one, range(len(sets)))
            judged = [(e, s.left_out) for e, s in zip(self.estimators_, sets, strict=True) if len(s.left_out)]
            if len({k for _, rows in judged for k in np.unique(labels.y[rows])}) < labels.n_classes:
                judged = [(member, np.arange(len(labels))) for member in self.estimators_[:10]]
            scores = threads.parallel_map(
                lambda pair: self._scores(pair[0], _safe_indexing(X, pair[1])), judged
            )
        rows = np.concatenate([rows for _, rows in judged])
        self._calibration = fit_stack([np.concatenate(scores)], labels.take(rows), shrinkage=0.01)
        return self

    def _logits(self, X: Any) -> Floats:
        X = self._checked(X, reset=False)
        parts = threads.stream_map(
            lambda e: self._calibration.combine([self._scores(e, X)]), self.estimators_
        )
        # Linear decision functions are averaged, as in the paper. Other members are noisier, and only
        # the mean of their probabilities keeps the class rates.
        if hasattr(self.estimators_[0], "coef_"):
            return sum(parts, np.zeros(1)) / len(self.estimators_)
        return log_of(sum(map(probabilities_of, parts), np.zeros(1)) / len(self.estimators_))

    def _base(self) -> BaseEstimator:
        return RLRClassifier() if self.estimator is None else self.estimator

    def _scores(self, member: Any, X: Any) -> Floats:
        for name in ("regression", "decision_function"):
            if hasattr(member, name):
                return per_class(getattr(member, name)(X))
        if hasattr(member, "predict_proba"):
            return np.log(member.predict_proba(X) + 0.01)
        return np.eye(len(self.classes_))[member.predict(X)]

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A DataFrame goes to the members as it is: they may be pipelines that need its columns."""
        loose = {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}
        return validate_data(self, X, reset=reset, skip_check_array=hasattr(X, "iloc"), **loose)

    def __sklearn_tags__(self) -> Tags:
        tags, base = super().__sklearn_tags__(), get_tags(self._base()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = base.sparse, base.allow_nan
        return tags


class MeanVarianceSelector(SparseInput, SelectorMixin, BaseEstimator):
    """Keep the columns whose RLR coefficients are stable over balanced random sets.

    Columns should be on one scale, as `Binarizer`'s are.

    Parameters
    ----------
    n_sets, positive_share, k : RS(alpha, beta, m), as in `BalancedRandomSets`.
    phi : the ridge strength; None chooses it on the rows that pilot sets leave out.
    gamma : keep the columns whose ratio |mean| / standard deviation is at least this.
    n_bins : keep this many columns. With neither this nor `gamma`, shuffled labels decide.
    random_state, n_jobs : the seed, and threads (by default all cores).

    Attributes
    ----------
    coefficients_ : the matrix W, shape (sets, columns), or (sets, columns, classes) for more than two.
    ratios_ : each column's ratio.
    phi_ : the ridge strength that was used.
    """

    def __init__(
        self,
        *,
        n_sets: int = 100,
        positive_share: float = 0.9,
        k: float = 1.0,
        phi: float | None = None,
        gamma: float | None = None,
        n_bins: int | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_sets = n_sets
        self.positive_share = positive_share
        self.k = k
        self.phi = phi
        self.gamma = gamma
        self.n_bins = n_bins
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, y = validate_data(self, X, y, **NUMBERS)
        labels, n_columns = labels_of(y)[1], values.shape[1]
        settings = settings_of(self, SelectionSettings, min_variables=1, max_variables=n_columns)
        with threads.budget(self.n_jobs):
            found = mean_variance_filter(
                as_matrix(values), labels, np.arange(n_columns + 1), settings, rng_of(self.random_state)
            )
        w = found.regressions.w
        self.coefficients_ = w[:, :, 0] if labels.n_classes == 2 else w
        self.ratios_, self.phi_, self._support = found.ratios, found.phi, found.kept_bins
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self._support

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _row_weights(given: ArrayLike, n_rows: int) -> Floats:
    xi = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if xi.shape != (n_rows,) or xi.min() < 0 or not xi.any():
        raise InputError(f"sample_weight needs {n_rows:,} weights: none negative, and not all zero.")
    return xi
