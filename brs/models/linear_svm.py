"""A linear SVM on each balanced random set of the binary matrix, averaged."""

import numpy as np
from sklearn.svm import LinearSVC

from brs.binning.matrix import BinLayout
from brs.models.rlr import BinLinear, as_logits
from brs.models.scorer import Findings, Fitting
from brs.selection.coefficients import SetRegressions
from brs.selection.random_sets import RandomSet, draw_sets
from brs.selection.ridge import Linear, signs
from brs.threads import parallel_map


def fit(fitting: Fitting) -> tuple[BinLinear, Findings]:
    table, labels = fitting.sample.table, fitting.sample.labels
    layout = BinLayout.of(table)
    bits = layout.one_hot(table.codes).multiply(fitting.selection.kept_bins).tocsr()
    bits.eliminate_zeros()

    def solve(random_set: RandomSet) -> Linear:
        rows = random_set.rows
        # This C is RLR's penalty. The primal solver draws no random numbers, so threads cannot interfere.
        svm = LinearSVC(
            C=1 / (2 * fitting.selection.phi * len(rows)), dual=False, intercept_scaling=10, tol=1e-3
        )
        targets = signs(labels.y[rows], labels.n_classes)
        own, coef, intercept = bits[rows], np.zeros((layout.n_bins, targets.shape[1])), targets[0].copy()
        for k in np.flatnonzero(np.ptp(targets, axis=0)):
            svm.fit(own, targets[:, k])
            coef[:, k], intercept[k] = svm.coef_[0], svm.intercept_[0]
        return Linear(coef, intercept)

    sets = draw_sets(labels, fitting.settings.selection, fitting.rng)
    fits = SetRegressions(sets, parallel_map(solve, sets))
    return BinLinear(layout, as_logits(layout.matrix(table.codes), labels, fits)), Findings()
