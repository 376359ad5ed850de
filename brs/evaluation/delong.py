"""DeLong, DeLong and Clarke-Pearson's (1988) test between AUCs on the same rows, in n log n time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from brs.arrays import Floats
from brs.errors import InputError


@dataclass(frozen=True)
class DeLongResult:
    auc_a: float
    auc_b: float
    standard_error: float  # Of the difference.
    z: float
    p_value: float  # Two-sided.


@dataclass(frozen=True)
class Placements:
    """For each hit, the share of misses that it outscores; for each miss, the share of hits above it."""

    of_hits: Floats
    of_misses: Floats

    @classmethod
    def of(cls, hits: NDArray[np.bool_], scores: Floats) -> "Placements":
        _, step = np.unique(scores, return_inverse=True)

        def share_below(rows: NDArray[np.bool_]) -> Floats:
            counts = np.bincount(step[rows], minlength=step.max() + 1)
            return (np.cumsum(counts) - counts / 2) / counts.sum()  # A tie counts half.

        return cls(share_below(~hits)[step[hits]], 1 - share_below(hits)[step[~hits]])

    def against(self, other: "Placements") -> DeLongResult:
        differences = (self.of_hits - other.of_hits, self.of_misses - other.of_misses)
        error = float(np.sqrt(sum(d.var(ddof=1) / len(d) for d in differences)))
        a, b = float(self.of_hits.mean()), float(other.of_hits.mean())
        z = (a - b) / error if error else float(np.copysign(np.inf, a - b)) if a != b else 0.0
        return DeLongResult(a, b, error, z, float(2 * ndtr(-abs(z))))


def delong_test(
    y_true: ArrayLike, scores_a: ArrayLike, scores_b: ArrayLike, *, positive: object = 1
) -> DeLongResult:
    """Test whether two scores of the same rows differ in their AUC for the class `positive`."""
    hits = np.asarray(np.asarray(y_true) == positive)
    a, b = np.asarray(scores_a, np.float64), np.asarray(scores_b, np.float64)
    if not hits.shape == a.shape == b.shape or a.ndim != 1 or np.isnan(a).any() or np.isnan(b).any():
        raise InputError("DeLong's test needs a label and two scores, none of them NaN, for every row.")
    if min(np.count_nonzero(hits), np.count_nonzero(~hits)) < 2:
        raise InputError(f"DeLong's test needs two rows of class {positive!r} and two of the others.")
    return Placements.of(hits, a).against(Placements.of(hits, b))


def auc_standard_error(y: NDArray[np.int32], probabilities: Floats, positive: int | None) -> float:
    """The standard error of the AUC; for the mean over more classes, as if theirs were independent."""
    sizes = np.bincount(y, minlength=probabilities.shape[1])
    classes = range(len(sizes)) if positive is None else [positive]
    placements = [Placements.of(y == k, probabilities[:, k]) for k in classes if 1 < sizes[k] < len(y) - 1]
    variance = sum(
        p.of_hits.var(ddof=1) / len(p.of_hits) + p.of_misses.var(ddof=1) / len(p.of_misses)
        for p in placements
    )
    return float(np.sqrt(variance) / len(placements)) if placements else np.inf
