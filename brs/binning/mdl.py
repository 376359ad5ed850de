"""Fayyad and Irani's (1993) supervised discretisation, by minimum description length."""

import math

import numpy as np
from scipy.special import xlogy

from brs.arrays import Floats, Index


def mdl_cuts(counts: Index) -> Index:
    """Given class counts per ordered value, shape (values, classes): the values that start a new interval."""
    filled = np.flatnonzero(counts.any(axis=1))
    running = np.vstack([np.zeros(counts.shape[1]), np.cumsum(counts[filled], axis=0)])
    cuts = []
    pending = [(0, len(filled))]
    while pending:
        start, stop = pending.pop()
        if stop - start < 2:
            continue
        whole = running[stop] - running[start]
        left = running[start + 1 : stop] - running[start]
        best = int(np.argmin(_bits(left) + _bits(whole - left)))
        if _pays(np.stack([whole, left[best], whole - left[best]])):
            cut = start + 1 + best
            cuts.append(filled[cut])
            pending += [(start, cut), (cut, stop)]
    return np.array(sorted(cuts), np.int64)


def _bits(counts: Floats) -> Floats:
    """The class entropy of each row of counts, times its number of cases."""
    total = counts.sum(axis=1)
    return (xlogy(total, total) - xlogy(counts, counts).sum(axis=1)) / math.log(2)


def _pays(counts: Floats) -> bool:
    """The MDL criterion, from the class counts of an interval and of its two sides."""
    bits, sizes, kinds = _bits(counts), counts.sum(axis=1), np.count_nonzero(counts, axis=1)
    sign = np.array([1, -1, -1])
    delta = math.log2(3 ** int(kinds[0]) - 2) - sign @ (kinds * bits / sizes)
    return bool(sign @ bits > math.log2(sizes[0] - 1) + delta)
