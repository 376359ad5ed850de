"""MNL, Random MultiNomial Logit and the RBF SVM, on standardised numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from brs import threads
from brs.arrays import Floats, Index
from brs.errors import InputError, suggestion
from brs.estimators.bagged import BaggedClassifier
from brs.estimators.base import Classifier, RandomState, SparseInput, dense, labels_of, rng_of, settings_of
from brs.models.additive import Design
from brs.models.block_selection import fit_with_blocks
from brs.models.ensemble import grow, vote
from brs.models.kernel_machine import fit_machine
from brs.models.multinomial_logit import LogitLearner
from brs.models.scorer import log_of, per_class
from brs.sample import Labels
from brs.settings import EnsembleSettings, SvmSettings


class _Standardising(SparseInput, Classifier):
    def _learn(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Labels]:
        values, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        self.classes_, labels = labels_of(y)
        scaler = StandardScaler().fit(dense(values))
        self._mean, self._scale = scaler.mean_, scaler.scale_
        return (dense(values) - self._mean) / self._scale, labels

    def _standardised(self, X: ArrayLike) -> Floats:
        values = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return (dense(values) - self._mean) / self._scale


class MultinomialLogit(_Standardising):
    """One MNL: scikit-learn's `LogisticRegression` on standardised columns, with wrapper selection.

    Parameters
    ----------
    blocks : named lists of columns (names or positions). Starting from the columns in no block, the best
        block is added for as long as five-fold wPCC rises.
    C : the inverse strength of the L2 penalty.
    random_state, n_jobs : the seed of the folds, and threads (by default all cores).

    Attributes
    ----------
    blocks_, search_ : the chosen blocks, and the wPCC of each combination that was tried.
    coef_, intercept_ : in the columns' own units; one row for two classes.
    """

    def __init__(
        self,
        blocks: Mapping[str, Sequence[str | int]] | None = None,
        *,
        C: float = 1.0,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.blocks = blocks
        self.C = C
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = self._learn(X, y)
        blocks = {name: self._positions(name, block) for name, block in (self.blocks or {}).items()}
        with threads.budget(self.n_jobs):
            learner = LogitLearner(_design(values), labels, _penalty(self.C), tol=1e-8)
            member, self.blocks_, self.search_ = fit_with_blocks(learner, blocks, rng_of(self.random_state))
        free = slice(int(labels.n_classes == 2), None)
        self.coef_ = member.coef[free] / self._scale
        self.intercept_ = member.intercept[free] - self.coef_ @ self._mean
        return self

    def _logits(self, X: Any) -> Floats:
        return per_class(
            self._standardised(X) @ (self.coef_ * self._scale).T + self.intercept_ + self.coef_ @ self._mean
        )

    def _positions(self, name: str, block: Sequence[str | int]) -> Index:
        names = list(getattr(self, "feature_names_in_", []))
        position: dict[str | int, int] = {i: i for i in range(self.n_features_in_)}
        position.update((column, i) for i, column in enumerate(names))
        for column in block:
            if column not in position:
                raise InputError(
                    f"X has no column {column!r} (in block {name!r}). {suggestion(str(column), names)}"
                )
        return np.array([position[column] for column in block], np.int64)


class RandomMultinomialLogit(_Standardising, BaggedClassifier):
    """RMNL: the mean probabilities of MNLs, each on a bootstrap sample and m random columns.

    Parameters
    ----------
    n_estimators : members.
    max_features : m: a count, a share, "sqrt", "search" by out-of-bag wPCC, or a range such as (10, 40) from
        which each member draws its own.
    best_share : keep this share of the members, those with the best out-of-bag wPCC. 0.1 gives RMNL_10.
    C : the inverse strength of the L2 penalty, on standardised columns.
    importance : measure what `BaggedClassifier` lists.
    random_state, n_jobs : the seed, and threads (by default all cores).

    Attributes
    ----------
    members_ : each member's features and coefficients.
    max_features_, search_ : the m that was used, and the out-of-bag wPCC of each m that was tried.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: int | float | str | tuple[int, int] = 0.5,
        best_share: float = 1.0,
        C: float = 1.0,
        importance: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.best_share = best_share
        self.C = C
        self.importance = importance
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = self._learn(X, y)
        with threads.budget(self.n_jobs):
            learner = LogitLearner(_design(values), labels, _penalty(self.C))
            grown = grow(learner, settings_of(self, EnsembleSettings), rng_of(self.random_state))
            self.members_ = grown.members
            self._record(grown.findings(learner, self.importance))
        return self

    def _logits(self, X: Any) -> Floats:
        return log_of(vote(self.members_, _design(self._standardised(X))))


class RBFSVM(_Standardising):
    """LIBSVM's RBF machine on standardised columns, with (C, gamma) from a five-fold grid search by AUC.

    Parameters
    ----------
    c, gamma : the grids. gamma is in multiples of 1 / the number of columns.
    search_rows, max_rows : the sizes of the stratified subsamples for the search and for the final machine.
        At least a fifth of the rows stay out of the fit, and calibrate its probabilities.
    random_state, n_jobs : the seed, and threads (by default all cores).

    Attributes
    ----------
    best_params_ : C, gamma and the number of rows that were used.
    """

    def __init__(
        self,
        *,
        c: Sequence[float] = (0.3, 1.0, 3.0, 10.0),
        gamma: Sequence[float] = (0.1, 0.3, 1.0, 3.0),
        search_rows: int = 2000,
        max_rows: int = 10_000,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.c = c
        self.gamma = gamma
        self.search_rows = search_rows
        self.max_rows = max_rows
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = self._learn(X, y)
        with threads.budget(self.n_jobs):
            self._machine, found = fit_machine(
                values, labels, settings_of(self, SvmSettings), rng_of(self.random_state)
            )
        self.best_params_ = dict(found.chosen)
        return self

    def _logits(self, X: Any) -> Floats:
        return self._machine.logits(self._standardised(X))


def _design(values: Floats) -> Design:
    return Design(np.ascontiguousarray(values.T, np.float32), np.arange(values.shape[1] + 1))


def _penalty(C: float) -> float:
    if not C > 0:
        raise InputError(f"C must be above 0, not {C!r}.")
    return 1 / C
