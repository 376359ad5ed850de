"""Where to cut a variable's sorted values, without looking at labels."""

import numpy as np
from numpy.typing import NDArray

SUBINTERVALS = 1000
_LARGEST = 1e300  # Infinities are held here, so that arithmetic on edges stays finite.


def equal_weight_runs(weights: NDArray[np.int64], n_runs: int) -> NDArray[np.int64]:
    """The first index of each of at most `n_runs` consecutive runs of about equal weight."""
    middles = np.cumsum(weights) - weights / 2
    run = np.minimum(middles * n_runs // max(weights.sum(), 1), n_runs - 1)
    return np.flatnonzero(np.diff(run, prepend=-1))


def quantile_runs(weights: NDArray[np.int64], n_runs: int, min_weight: int = 1) -> NDArray[np.int64]:
    """Like `equal_weight_runs`, but an item that fills a run stands alone and the others share the rest."""
    if len(weights) <= n_runs and weights.min() >= min_weight:
        return np.arange(len(weights))
    alone = weights >= max(weights.sum() / n_runs, min_weight)
    light = np.where(alone, 0, weights)
    n_light = max(min(n_runs - int(alone.sum()), int(light.sum()) // min_weight), 1)
    starts = alone.copy()
    starts[1:] |= alone[:-1]
    starts[equal_weight_runs(light, n_light)] = True
    return np.flatnonzero(starts)


def quantile_edges(
    values: NDArray[np.float64], counts: NDArray[np.int64], n_codes: int
) -> NDArray[np.float64]:
    """Edges halfway between runs of the distinct, sorted `values`."""
    starts = quantile_runs(counts, n_codes)[1:]
    values = np.clip(values, -_LARGEST, _LARGEST)
    below, above = values[starts - 1], values[starts]
    middle = below / 2 + above / 2
    return np.unique(np.where(middle < above, middle, below))


def subinterval_edges(
    values: NDArray[np.float64], counts: NDArray[np.int64], n_bins: int
) -> NDArray[np.float64]:
    """Section 4.1 of Nikulin and McLachlan: 1,000 equal parts of the range, merged into bins by weight."""
    finite = np.clip(values[np.isfinite(values)], -_LARGEST, _LARGEST)
    if len(finite) < 2:
        return np.empty(0)
    grid = np.linspace(finite[0], finite[-1], SUBINTERVALS + 1)[1:-1]
    weights = np.bincount(np.searchsorted(grid, values), counts, SUBINTERVALS).astype(np.int64)
    filled = np.flatnonzero(weights)
    return grid[filled[equal_weight_runs(weights[filled], n_bins)[1:]] - 1]
