"""The matrix W: an RLR per random set."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.evaluation.metrics import auc
from brs.sample import Labels
from brs.selection.random_sets import RandomSet, draw_sets
from brs.selection.ridge import TOLERANCE, Linear, Matrix, RidgeProblem, signs
from brs.settings import SetSettings
from brs.threads import parallel_map

PHI_GRID = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)


@dataclass(frozen=True)
class SetRegressions:
    sets: list[RandomSet]
    fits: list[Linear]

    @property
    def w(self) -> Floats:
        """W, with shape (sets, columns, scores)."""
        return np.stack([fit.coef for fit in self.fits])

    def average(self) -> Linear:
        return Linear(self.w.mean(axis=0), np.mean([fit.intercept for fit in self.fits], axis=0))


def regress_sets(
    matrix: Matrix,
    labels: Labels,
    sets: list[RandomSet],
    phi: float,
    active: NDArray[np.bool_] | None = None,
    tol: float = TOLERANCE,
) -> SetRegressions:
    def solve(random_set: RandomSet) -> Linear:
        targets = signs(labels.y[random_set.rows], labels.n_classes)
        return RidgeProblem(matrix, random_set.rows, targets, active=active).conjugate_gradients(phi, tol)[0]

    return SetRegressions(sets, parallel_map(solve, sets))


def left_out_scores(matrix: Matrix, regressions: SetRegressions) -> tuple[NDArray[np.int64], Floats]:
    """The rows that the sets left out, each scored by the set that left it out."""
    pairs = zip(regressions.sets, regressions.fits, strict=True)
    scores = parallel_map(lambda pair: pair[1].scores(matrix, pair[0].left_out), pairs)
    return np.concatenate([s.left_out for s in regressions.sets]), np.concatenate(scores)


def choose_phi(
    matrix: Matrix,
    labels: Labels,
    settings: SetSettings,
    rng: np.random.Generator,
    active: NDArray[np.bool_] | None = None,
) -> float:
    """Weaken the ridge for as long as that raises the AUC on the rows that four pilot sets leave out."""
    pilots = draw_sets(labels, settings.model_copy(update={"n_sets": 4, "positive_share": 0.75}), rng)
    best, best_quality = PHI_GRID[0], -np.inf
    for phi in PHI_GRID:
        rows, scores = left_out_scores(matrix, regress_sets(matrix, labels, pilots, phi, active, tol=0.01))
        quality = auc(labels.y[rows], scores)
        if not quality > best_quality:
            break
        best, best_quality = phi, quality
    return best
