"""Mean-variance filtering (MVF) and the variables' ratings: section 3.3 of Nikulin and McLachlan."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.sample import Labels
from brs.selection.coefficients import SetRegressions, choose_phi, regress_sets
from brs.selection.random_sets import draw_sets
from brs.selection.ridge import Matrix
from brs.settings import SelectionSettings

MAX_RATIO = 1000.0
CHANCE_QUANTILE = 0.99


@dataclass(frozen=True)
class Filtered:
    phi: float
    regressions: SetRegressions
    ratios: Floats  # Per bin.
    ratings: Floats  # Per variable.
    kept_bins: NDArray[np.bool_]
    kept: Index  # Variables, best first.


def ratios(w: Floats) -> Floats:
    """Equation 2, |mean| / standard deviation down each column of W; with more classes, the largest."""
    size = np.abs(w.mean(axis=0))
    # The floor keeps rounding noise on a coefficient of zero from looking stable.
    spread = np.maximum(w.std(axis=0, ddof=1), np.maximum(size / MAX_RATIO, 1e-9 * size.max() + 1e-300))
    return (size / spread).max(axis=1)


def mean_variance_filter(
    matrix: Matrix,
    labels: Labels,
    bin_offsets: Index,
    settings: SelectionSettings,
    rng: np.random.Generator,
    active: NDArray[np.bool_] | None = None,
) -> Filtered:
    """Rate the columns of a binary matrix, whose variable v has the bins from `bin_offsets[v]`."""
    rate = (np.maximum if settings.rating == "max" else np.add).reduceat
    phi = settings.phi or choose_phi(matrix, labels, settings, rng, active)
    regressions = regress_sets(matrix, labels, draw_sets(labels, settings, rng), phi, active)
    bin_ratios = ratios(regressions.w)
    ratings = rate(bin_ratios, bin_offsets[:-1])
    order = np.argsort(-ratings, kind="stable")
    if settings.gamma is not None or settings.n_bins is not None:
        best = np.argsort(-bin_ratios, kind="stable")[: settings.n_bins]
        kept_bins = np.zeros(len(bin_ratios), np.bool_)
        kept_bins[best[: max(np.count_nonzero(bin_ratios[best] >= (settings.gamma or 0)), 1)]] = True
        kept = order[np.logical_or.reduceat(kept_bins, bin_offsets[:-1])[order]]
    else:
        count = settings.min_variables
        if len(order) > count:
            # The sets share most positives, so chance patterns look stable too. Shuffling shows how stable.
            shuffled = Labels(rng.permutation(labels.y), labels.n_classes)
            chance = regress_sets(matrix, shuffled, draw_sets(shuffled, settings, rng), phi, active)
            bar = np.quantile(rate(ratios(chance.w), bin_offsets[:-1]), CHANCE_QUANTILE)
            above = np.count_nonzero(ratings > bar) - (1 - CHANCE_QUANTILE) * len(order)
            count = max(count, round(2 * above))
        kept = order[: min(count, settings.max_variables)]
        kept_bins = np.repeat(np.isin(np.arange(len(order)), kept), np.diff(bin_offsets))
    if active is not None:
        kept_bins &= active
    return Filtered(phi, regressions, bin_ratios, ratings, kept_bins, kept)
