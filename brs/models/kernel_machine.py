"""An RBF support vector machine by LIBSVM, with (C, gamma) from a five-fold grid search.

LIBSVM's time grows faster than the square of the rows, so both the search and the fit use stratified
subsamples. The result is kept as arrays, so that saving it needs no pickle.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from brs.arrays import Floats, Index
from brs.evaluation.metrics import auc
from brs.models.scorer import Findings
from brs.models.stack import Stack, fit_stack
from brs.sample import Labels
from brs.settings import SvmSettings
from brs.threads import parallel_map, slices

FOLDS = 5
CALIBRATION_SHARE = 0.2
CALIBRATION_ROWS = 10_000
NEVER_SEEN = -2.0  # The margin of a class that the subsample lacks.


@dataclass(frozen=True)
class Margins:
    support: Floats  # Shape (vectors, inputs).
    gamma: float
    pairs: Index  # LIBSVM has a machine for each pair of classes, positive for the first of the two.
    coef: Floats  # Shape (vectors, pairs).
    intercept: Floats
    n_classes: int

    def of(self, x: Floats) -> Floats:
        """Each class's smallest margin against any other: above zero only if it wins every duel."""

        def score(rows: slice) -> Floats:
            duels = rbf_kernel(x[rows], self.support, self.gamma) @ self.coef + self.intercept
            out = np.full((self.n_classes, len(duels)), np.inf)
            for (first, second), duel in zip(self.pairs, duels.T, strict=True):
                out[first], out[second] = np.minimum(out[first], duel), np.minimum(out[second], -duel)
            return np.where(np.isinf(out), NEVER_SEEN, out).T

        return np.concatenate(parallel_map(score, slices(len(x), 1024)))


@dataclass(frozen=True)
class KernelMachine:
    margins: Margins
    calibration: Stack

    def logits(self, x: Floats) -> Floats:
        return self.calibration.combine([self.margins.of(x)])


def fit_machine(
    x: Floats, labels: Labels, settings: SvmSettings, rng: np.random.Generator
) -> tuple[KernelMachine, Findings]:
    """`x` has shape (rows, inputs) and should be standardised. Rows kept out of the fit calibrate it."""
    places, n_rows = labels.positions(rng), len(labels)
    share = min(settings.max_rows / n_rows, 1 - CALIBRATION_SHARE)
    scale = 1 / max(x.var(axis=0).sum(), 1e-12)
    grid = [(c, factor * scale) for c, factor in product(settings.c, settings.gamma)]
    searched = np.flatnonzero(places < min(settings.search_rows / n_rows, share))
    folds = labels.take(searched).folds(FOLDS, rng)

    def quality(point: tuple[float, float]) -> float:
        scores = np.zeros((len(searched), labels.n_classes))
        for fold in np.unique(folds):
            rows = searched[folds != fold]
            if len(np.unique(labels.y[rows])) > 1:
                scores[folds == fold] = _fit(x[rows], labels.take(rows), *point).of(
                    x[searched[folds == fold]]
                )
        return auc(labels.y[searched], scores)

    c, gamma = grid[int(np.argmax(parallel_map(quality, grid))) if len(grid) > 1 else 0]
    fitted = np.flatnonzero(places < share)
    held = np.flatnonzero((places >= share) & (places < share + CALIBRATION_ROWS / n_rows))
    if min(len(np.unique(labels.y[rows])) for rows in (fitted, held)) < 2:
        fitted = held = np.arange(n_rows)
    margins = _fit(x[fitted], labels.take(fitted), c, gamma)
    calibration = fit_stack([margins.of(x[held])], labels.take(held))
    return KernelMachine(margins, calibration), Findings({"C": c, "gamma": float(gamma), "rows": len(fitted)})


def _fit(x: Floats, labels: Labels, c: float, gamma: float) -> Margins:
    # With two classes and equal costs, the best machine often ignores the rarer class altogether.
    weights = "balanced" if labels.n_classes == 2 else None
    svc = SVC(C=c, gamma=gamma, class_weight=weights, random_state=0).fit(x, labels.y)
    ends = np.cumsum([0, *svc.n_support_])
    pairs = list(combinations(range(len(svc.classes_)), 2))
    coef = np.zeros((ends[-1], len(pairs)))
    for column, (i, j) in enumerate(pairs):
        coef[ends[i] : ends[i + 1], column] = svc.dual_coef_[j - 1, ends[i] : ends[i + 1]]
        coef[ends[j] : ends[j + 1], column] = svc.dual_coef_[i, ends[j] : ends[j + 1]]
    sign = -1 if len(pairs) == 1 else 1  # scikit-learn turns a lone machine round.
    named = svc.classes_[np.array(pairs)].astype(np.int64)
    return Margins(
        svc.support_vectors_, float(gamma), named, sign * coef, sign * svc.intercept_, labels.n_classes
    )
