"""Balanced random sets RS(alpha, beta, m): section 3.2 of Nikulin and McLachlan."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Index
from brs.sample import Labels
from brs.settings import SetSettings

MAX_LEFT_OUT = 100_000


@dataclass(frozen=True)
class RandomSet:
    rows: Index  # Sorted by class, and within a class by row.
    left_out: Index  # A share of all rows, at the true class rates, that the set could not draw from.


def draw_sets(labels: Labels, settings: SetSettings, rng: np.random.Generator) -> list[RandomSet]:
    """Draw sets without replacement: alpha rows of the rarer class, and beta = k * alpha of the other.

    With more classes alpha follows the median class, and smaller classes give what they have, so that
    one tiny class does not shrink the sets. The share that sets leave out moves from set to set until
    every row has been left out once; then the rows are shuffled again.
    """
    counts, typical = labels.counts(), labels.median_count()
    alpha = max(min(round(settings.positive_share * typical), settings.max_rows), 1)
    beta = min(round(settings.k * alpha), settings.max_rows)
    quota = np.where(counts <= typical, alpha, beta)
    by_class = [np.flatnonzero(labels.y == k) for k in range(labels.n_classes)]
    width = 1 - settings.positive_share
    per_round = math.floor(1 / width + 1e-9) if width else settings.n_sets
    sets = []
    for index in range(settings.n_sets):
        turn = index % per_round
        if turn == 0:
            places = labels.positions(rng)
        out = (turn * width <= places) & (places < (turn + 1) * width)
        parts = []
        for members, size in zip(by_class, quota, strict=True):
            if out[members].all():
                out[members] = False  # A class with one row or one group must still be seen.
            free = members[~out[members]]
            p = (
                None
                if labels.weights is None or not len(free)
                else labels.weights[free] / labels.weights[free].sum()
            )
            parts.append(np.sort(rng.choice(free, min(size, len(free)), replace=False, p=p, shuffle=False)))
        stride = np.count_nonzero(out) // MAX_LEFT_OUT + 1
        sets.append(RandomSet(np.concatenate(parts), np.flatnonzero(out)[::stride]))
    return sets


def prior_correction(labels: Labels, sets: list[RandomSet]) -> NDArray[np.float64]:
    """What to add to log-probabilities learnt on the sets, to have them at the true class rates."""
    drawn = np.mean([labels.take(s.rows).prior() for s in sets], axis=0)
    return np.log(labels.prior() / drawn)
