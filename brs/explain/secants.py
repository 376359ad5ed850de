"""Carrying a sum of contributions through exp, log and min, with nothing left over.

If x - x0 is a sum of parts, so is g(x) - g(x0): each part times the slope of the secant from x0 to x.
For exp that slope is the logarithmic mean. It is never negative, so no part changes its sign.

The first axis is summed one entry at a time. NumPy's own sum adds in another order when there is one row.
"""

from functools import reduce

import numpy as np
from scipy.special import exprel

from brs.arrays import Floats


def total(values: Floats) -> Floats:
    return reduce(np.add, values)


def exp_slope(x: Floats, x0: Floats) -> Floats:
    return np.exp(np.maximum(x, x0)) * exprel(-np.abs(x - x0))


def log_sum_exp(x: Floats) -> Floats:
    top = x.max(axis=0)
    return top + np.log(total(np.exp(x - top)))


def log_softmax(x: Floats) -> Floats:
    return x - log_sum_exp(x)


def log_sum_exp_slopes(x: Floats, x0: Floats) -> Floats:
    """Weights with sum 1, for which the weighted sum of `x - x0` is the change in `log_sum_exp`."""
    slopes = exp_slope(log_softmax(x), log_softmax(x0))
    return slopes / total(slopes)


def min_slopes(x: Floats, x0: Floats) -> Floats:
    """The same for the minimum, from shapes (values, rows) and (values,).

    Its change lies between those of the value that is least now and the one that was least before.
    """
    rows, now, before = np.arange(x.shape[1]), x.argmin(axis=0), x0.argmin()
    overtaken, ahead = x[before] - x[now, rows], x0[now] - x0[before]
    gap = overtaken + ahead
    share = np.divide(overtaken, gap, out=np.ones(len(rows)), where=gap > 0)
    slopes = np.zeros(x.shape)
    slopes[now, rows] = share
    slopes[before] += 1 - share
    return slopes
