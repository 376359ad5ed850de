"""The averaged RLR: the random sets' regressions, recomputed on the bins that the filter kept."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats
from brs.binning.matrix import BinLayout
from brs.binning.table import Codes
from brs.models.scorer import Findings, Fitting, per_class
from brs.models.stack import fit_stack
from brs.sample import Labels
from brs.selection.coefficients import SetRegressions, left_out_scores, regress_sets
from brs.selection.random_sets import draw_sets
from brs.selection.ridge import Linear, Matrix


@dataclass(frozen=True)
class BinLinear:
    """Logits that are linear in the binary matrix."""

    layout: BinLayout
    linear: Linear

    def logits(self, codes: Codes) -> Floats:
        return per_class(self.linear.scores(self.layout.matrix(codes)))


def fit(fitting: Fitting) -> tuple[BinLinear, Findings]:
    table, labels = fitting.sample.table, fitting.sample.labels
    layout = BinLayout.of(table)
    matrix = layout.matrix(table.codes)
    sets = draw_sets(labels, fitting.settings.selection, fitting.rng)
    regressions = regress_sets(matrix, labels, sets, fitting.selection.phi, fitting.selection.kept_bins)
    return BinLinear(layout, as_logits(matrix, labels, regressions)), Findings()


def as_logits(matrix: Matrix, labels: Labels, regressions: SetRegressions) -> Linear:
    """The sets' average, scaled into logits at the true class rates on the rows that the sets left out."""
    average = regressions.average()
    rows, scores = left_out_scores(matrix, regressions)
    if len(np.unique(labels.y[rows])) < np.count_nonzero(labels.counts()):
        rows, scores = np.arange(len(labels)), average.scores(matrix)
    stack = fit_stack([per_class(scores)], labels.take(rows), shrinkage=0.01)
    slope = stack.weights[0]
    offset = np.diff(stack.intercept) if scores.shape[1] == 1 else stack.intercept
    return Linear(slope * average.coef, slope * average.intercept + offset)
