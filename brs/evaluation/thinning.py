"""A sample that stands for a tall table, so that describing it costs no more than describing a short one."""

from dataclasses import dataclass, replace

import numpy as np

from brs.arrays import Floats, Index
from brs.sample import Labels


@dataclass(frozen=True)
class Thinned:
    rows: Index
    labels: Labels  # Of those rows, with weights that restore the whole table's population.
    factors: Floats  # Per class: how many of the table's rows each of these stands for.


def thin(labels: Labels, max_rows: int) -> Thinned:
    """Small classes stay whole while the largest give way. The draw is always the same."""
    rows = labels.capped(max_rows, np.random.default_rng(0))
    if len(rows) == len(labels):
        return Thinned(rows, labels, np.ones(labels.n_classes))
    kept = labels.take(rows)
    factors = labels.counts() / np.maximum(kept.counts(), 1)
    weights = factors[kept.y] * (1 if kept.weights is None else kept.weights)
    return Thinned(rows, replace(kept, weights=weights), factors)
