"""DeLong, DeLong and Clarke-Pearson's (1988) test between AUCs on the same rows, in n log n time."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from brs.arrays import Floats, Index
from brs.errors import InputError
from brs.evaluation.arguments import as_labels
from brs.sample import Labels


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
    groups: Index | None = None  # Of the hits and then the misses. A group's rows count as one draw.

    @classmethod
    def of(
        cls,
        hits: NDArray[np.bool_],
        scores: Floats,
        weights: Floats | None = None,
        groups: Index | None = None,
    ) -> "Placements":
        _, step = np.unique(scores, return_inverse=True)
        own = (None, None) if weights is None else (weights[hits], weights[~hits])

        def share_below(rows: NDArray[np.bool_], weights: Floats | None) -> Floats:
            counts = np.bincount(step[rows], weights, step.max() + 1)
            return (np.cumsum(counts) - counts / 2) / counts.sum()  # A tie counts half.

        return cls(
            share_below(~hits, own[1])[step[hits]],
            1 - share_below(hits, own[0])[step[~hits]],
            own,
            None if groups is None else np.concatenate([groups[hits], groups[~hits]]),
        )

    @property
    def auc(self) -> float:
        return float(np.average(self.of_hits, weights=self.weights[0]))

    @property
    def variance(self) -> float:
        sides = map(_influences, (self.of_hits, self.of_misses), self.weights)
        return _variance(np.concatenate(list(sides)), self.groups)

    def against(self, other: "Placements") -> DeLongResult:
        difference = replace(
            self, of_hits=self.of_hits - other.of_hits, of_misses=self.of_misses - other.of_misses
        )
        a, b, error = self.auc, other.auc, float(np.sqrt(difference.variance))
        z = z_score(a - b, error)
        return DeLongResult(a, b, error, z, float(2 * ndtr(-abs(z))))


def variance_of_mean(values: Floats, labels: Labels) -> float:
    return _variance(_influences(values, labels.weights), labels.groups)


def _influences(values: Floats, weights: Floats | None) -> Floats:
    """Each value's pull on the mean, scaled so that their squares sum to its variance."""
    shares = 1 / len(values) if weights is None else weights / weights.sum()
    return (values - np.average(values, weights=weights)) * shares * (len(values) / (len(values) - 1)) ** 0.5


def _variance(influences: Floats, groups: Index | None) -> float:
    """With groups this is Obuchowski's (1997) variance for clustered rows."""
    pulls = influences if groups is None else np.bincount(groups, influences)
    return float(pulls @ pulls)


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


def placements(labels: Labels, probabilities: Floats, k: int) -> Placements:
    return Placements.of(labels.y == k, probabilities[:, k], labels.weights, labels.groups)


def auc_standard_error(labels: Labels, probabilities: Floats, positive: int | None) -> float:
    """The standard error of the AUC; for the mean over more classes, as if theirs were independent."""
    sizes = labels.counts()
    classes = [
        k for k in (range(len(sizes)) if positive is None else [positive]) if 1 < sizes[k] < len(labels) - 1
    ]
    variance = sum(placements(labels, probabilities, k).variance for k in classes)
    return float(np.sqrt(variance) / len(classes)) if classes else np.inf
