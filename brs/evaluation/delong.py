"""DeLong, DeLong and Clarke-Pearson's (1988) test between AUCs on the same rows, in n log n time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from brs.arrays import Floats
from brs.errors import InputError
from brs.evaluation.arguments import as_labels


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
    weights: tuple[Floats | None, Floats | None] = (None, None)  # Of the hits and of the misses.

    @classmethod
    def of(cls, hits: NDArray[np.bool_], scores: Floats, weights: Floats | None = None) -> "Placements":
        _, step = np.unique(scores, return_inverse=True)
        own = (None, None) if weights is None else (weights[hits], weights[~hits])

        def share_below(rows: NDArray[np.bool_], weights: Floats | None) -> Floats:
            counts = np.bincount(step[rows], weights, step.max() + 1)
            return (np.cumsum(counts) - counts / 2) / counts.sum()  # A tie counts half.

        return cls(share_below(~hits, own[1])[step[hits]], 1 - share_below(hits, own[0])[step[~hits]], own)

    @property
    def auc(self) -> float:
        return float(np.average(self.of_hits, weights=self.weights[0]))

    @property
    def variance(self) -> float:
        return sum(map(variance_of_mean, (self.of_hits, self.of_misses), self.weights))

    def against(self, other: "Placements") -> DeLongResult:
        difference = Placements(self.of_hits - other.of_hits, self.of_misses - other.of_misses, self.weights)
        a, b, error = self.auc, other.auc, float(np.sqrt(difference.variance))
        z = z_score(a - b, error)
        return DeLongResult(a, b, error, z, float(2 * ndtr(-abs(z))))


def variance_of_mean(values: Floats, weights: Floats | None = None) -> float:
    if weights is None:
        return float(values.var(ddof=1) / len(values))
    residuals = (values - np.average(values, weights=weights)) * weights / weights.sum()
    return float(residuals @ residuals * len(values) / (len(values) - 1))


def z_score(difference: float, error: float) -> float:
    return difference / error if error else float(np.copysign(np.inf, difference)) if difference else 0.0


def delong_test(
    y_true: ArrayLike, scores_a: ArrayLike, scores_b: ArrayLike, *, positive: object = 1
) -> DeLongResult:
    """Test whether two scores of the same rows differ in their AUC for the class `positive`."""
    hits = np.asarray(as_labels(y_true) == positive)
    a, b = np.asarray(scores_a, np.float64), np.asarray(scores_b, np.float64)
    if not hits.shape == a.shape == b.shape or a.ndim != 1 or np.isnan(a).any() or np.isnan(b).any():
        raise InputError("DeLong's test needs a label and two scores, none of them NaN, for every row.")
    if min(np.count_nonzero(hits), np.count_nonzero(~hits)) < 2:
        raise InputError(f"DeLong's test needs two rows of class {positive!r} and two of the others.")
    return Placements.of(hits, a).against(Placements.of(hits, b))


def auc_standard_error(
    y: NDArray[np.int32], probabilities: Floats, positive: int | None, weights: Floats | None = None
) -> float:
    """The standard error of the AUC; for the mean over more classes, as if theirs were independent."""
    sizes = np.bincount(y, minlength=probabilities.shape[1])
    classes = [
        k for k in (range(len(sizes)) if positive is None else [positive]) if 1 < sizes[k] < len(y) - 1
    ]
    variance = sum(Placements.of(y == k, probabilities[:, k], weights).variance for k in classes)
    return float(np.sqrt(variance) / len(classes)) if classes else np.inf
