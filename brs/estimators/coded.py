"""The models that take raw columns and code them first: LogitBoost, NB, RNB and the smoother."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from brs import threads
from brs.arrays import Floats
from brs.estimators.bagged import BaggedClassifier
from brs.estimators.base import (
    Classifier,
    RandomState,
    RawInput,
    apply_codes,
    labels_of,
    learn_codes,
    rng_of,
    settings_of,
    table_of,
)
from brs.models.logitboost import boost
from brs.models.nb import naive_bayes
from brs.models.rnb import random_bayes
from brs.models.scorer import Scorer
from brs.models.smoother import smooth
from brs.sample import Sample
from brs.selection.select import select
from brs.settings import BinningSettings, BoostSettings, EnsembleSettings, SelectionSettings, Settings

# On their own these models remove only what is constant.
_EVERY_COLUMN = BinningSettings(min_filled_share=0, min_bin_share=0, min_level_rows=1, max_level_bins=1000)


class _Coding(RawInput, Classifier):
    categorical: Sequence[str]

    def fit(self, X: Any, y: ArrayLike) -> Self:
        table = table_of(self, X, reset=True)
        self.classes_, labels = labels_of(y, n_rows=len(table.frame))
        with threads.budget(getattr(self, "n_jobs", 1)):
            coded = learn_codes(table, _EVERY_COLUMN, self.categorical).table
            self.variables_ = coded.variables
            position = {name: i for i, name in enumerate(table.columns)}
            self._inputs = np.array([position[variable.name] for variable in coded.variables])
            self._scorer = self._fit(Sample(coded, labels))
        return self

    def _fit(self, sample: Sample) -> Scorer:
        raise NotImplementedError

    def _logits(self, X: Any) -> Floats:
        codes = apply_codes(table_of(self, X, reset=False), self.variables_)
        return self._scorer.logits(codes) if codes.size else np.empty((0, len(self.classes_)))


class LogitBoost(_Coding):
    """Boosted trees by XGBoost, on fine codes and cross-fitted target encodings of raw columns.

    Parameters
    ----------
    n_estimators : most rounds. Quick pilots on held-out rows choose how many.
    depths : the depths of tree that the pilots choose between.
    learning_rate : the step size for two classes; it is tripled for more.
    inputs : "encodings", or "bins" for the paper's bin indices.
    categorical : columns whose numbers are codes.
    random_state, n_jobs : the seed, and threads for binning and scoring. Boosting itself takes one.
    """

    def __init__(
        self,
        n_estimators: int = 400,
        *,
        depths: Sequence[int] = (4, 9),
        learning_rate: float = 0.04,
        inputs: str = "encodings",
        categorical: Sequence[str] = (),
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.depths = depths
        self.learning_rate = learning_rate
        self.inputs = inputs
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, sample: Sample) -> Scorer:
        settings = settings_of(self, BoostSettings, max_rounds=self.n_estimators)
        return boost(sample, settings, rng_of(self.random_state))[0]


class NaiveBayes(_Coding):
    """Naive Bayes with Laplace estimates. Numbers are cut by Fayyad and Irani's MDL rule.

    Parameters
    ----------
    alpha : the count that is added to every cell.
    categorical : columns whose numbers are codes, and are not to be cut.
    """

    def __init__(self, alpha: float = 1.0, *, categorical: Sequence[str] = ()) -> None:
        self.alpha = alpha
        self.categorical = categorical

    def _fit(self, sample: Sample) -> Scorer:
        return naive_bayes(sample, self.alpha)


class RandomNaiveBayes(_Coding, BaggedClassifier):
    """RNB: the mean probabilities of `NaiveBayes` models, each on a bootstrap sample and m random columns.

    Parameters
    ----------
    n_estimators, max_features, best_share : as in `RandomMultinomialLogit`. `best_share=0.1` gives RNB_10.
    alpha, categorical : as in `NaiveBayes`.
    importance : measure what `BaggedClassifier` lists.
    random_state, n_jobs : the seed, and threads (by default all cores).

    Attributes
    ----------
    members_, max_features_, search_ : as in `RandomMultinomialLogit`.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_features: int | float | str | tuple[int, int] = "sqrt",
        best_share: float = 1.0,
        alpha: float = 1.0,
        categorical: Sequence[str] = (),
        importance: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.best_share = best_share
        self.alpha = alpha
        self.categorical = categorical
        self.importance = importance
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, sample: Sample) -> Scorer:
        settings, rng = settings_of(self, EnsembleSettings), rng_of(self.random_state)
        bayes, findings = random_bayes(sample, settings, rng, importance=self.importance, alpha=self.alpha)
        self.members_ = bayes.members
        self._record(findings)
        return bayes

    def _input_of_feature(self) -> np.ndarray:
        return self._inputs


class OneVariableSmoother(_Coding):
    """Find the best-rated variable by random-set RLR and MVF, sort by it, and smooth the labels.

    Parameters
    ----------
    n_sets : the number of random sets.
    categorical : columns whose numbers are codes.
    random_state, n_jobs : the seed, and threads (by default all cores).

    Attributes
    ----------
    variable_ : the name of the variable.
    """

    def __init__(
        self,
        *,
        n_sets: int = 20,
        categorical: Sequence[str] = (),
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_sets = n_sets
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, sample: Sample) -> Scorer:
        settings = Settings(selection=settings_of(self, SelectionSettings, n_bins=1, max_pairs=0))
        best = int(select(sample, np.arange(len(sample.labels)), settings, rng_of(self.random_state)).kept[0])
        self.variable_ = sample.table.variables[best].name
        return smooth(sample, best)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # One variable cannot separate what needs two.
        return tags
