"""What contacting the best-scored rows would bring: gains, lift with its interval, ROC and calibration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from brs.arrays import Floats, Index
from brs.threads import slices

Z95 = 1.959964
TOP = 0.1
EXACT_ROWS = 250_000
STEPS = 1 << 16
BLOCK = 1 << 18
SHARES = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Gains:
    """One class against the rest. Rates are the population's, and rows that tie at an edge are shared."""

    population: float
    rate: float
    captured: Floats  # The share of all hits among the best of each of `SHARES` of the rows.
    predicted: Floats  # The mean score in each decile, best first.
    lift_interval: tuple[float, float]  # Of the top decile, at 95%.

    @property
    def cumulative(self) -> Floats:
        """The share of all hits down to each decile."""
        return np.interp(np.arange(1, 11) / 10, SHARES, self.captured)

    @property
    def lifts(self) -> Floats:
        return 10 * np.diff(self.cumulative, prepend=0)

    @property
    def rates(self) -> Floats:
        return self.rate * self.lifts

    @property
    def false_alarms(self) -> Floats:
        """The share of all misses at each of `SHARES`: against `captured`, the ROC curve."""
        return (SHARES - self.rate * self.captured) / max(1 - self.rate, 1e-300)


def measure_gains(
    hits: NDArray[np.bool_], scores: Floats, weights: Floats | None = None, groups: Index | None = None
) -> Gains:
    """There must be a hit. Rows of one group count as one draw in the interval."""
    step, n_steps = _steps(scores)
    sums, squares = np.zeros((3, n_steps)), 0.0
    for part in slices(len(scores), BLOCK):
        own = np.ones(part.stop - part.start) if weights is None else weights[part]
        sums += [np.bincount(step[part], own * x, n_steps) for x in (1, hits[part], scores[part])]
        squares += float((own * own) @ hits[part])
    rows, found, expected = np.pad(sums.cumsum(axis=1), ((0, 0), (1, 0)))
    rate = found[-1] / rows[-1]
    captured = np.interp(SHARES * rows[-1], rows, found) / found[-1]
    predicted = np.diff(np.interp(np.linspace(0, rows[-1], 11), rows, expected)) / (rows[-1] / 10)

    # The delta method for the share of hits in the top. Its second term allows for the cut-off's own error.
    before, share, after = np.interp([0.7 * TOP, TOP, 1.3 * TOP], SHARES, captured)
    rate_at_edge = rate * (after - before) / (0.6 * TOP)
    inside = np.clip((TOP * rows[-1] - rows[:-1]) / np.maximum(sums[0], 1e-300), 0, 1)
    by_group, variance = np.zeros(0 if groups is None else groups.max() + 1), 0.0
    for part in slices(len(scores), BLOCK):
        top = inside[step[part]]
        influence = hits[part] * (top - share) - rate_at_edge * (top - TOP)
        influence *= (1 if weights is None else weights[part]) / found[-1]
        if groups is None:
            variance += float(influence @ influence)
        else:
            np.add.at(by_group, groups[part], influence)
    variance += float(by_group @ by_group)
    # With no hit in the top, or none outside it, the variance is zero but the hits are still few.
    certain = not 1e-9 < share < 1 - 1e-9 or variance < 1e-18
    low, high = wilson(share, found[-1] ** 2 / squares if certain else share * (1 - share) / variance)
    return Gains(rows[-1], rate, captured, predicted, (low / TOP, min(high / TOP, 1 / rate)))


def wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `n` independent draws."""
    pull = Z95**2 / n
    half = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    return max((share + pull / 2 - half) / (1 + pull), 0), min((share + pull / 2 + half) / (1 + pull), 1)


def _steps(scores: Floats) -> tuple[NDArray[np.integer], int]:
    """Each row's place among the distinct scores, best first. A tall table is graded instead of sorted."""
    if len(scores) <= EXACT_ROWS:
        distinct, step = np.unique(-scores, return_inverse=True)
        return step, len(distinct)

    def odds(p: Floats) -> Floats:
        return logit(np.clip(p, 1e-15, 1 - 1e-15))

    best, worst = odds(np.array([scores.max(), scores.min()]))
    grades = np.empty(len(scores), np.uint16)
    for part in slices(len(scores), BLOCK):
        grades[part] = (best - odds(scores[part])) * ((STEPS - 1) / max(best - worst, 1e-12))
    return grades, STEPS
