"""A variable's bins as they are shown to people: readably named, and none so small that it is one person."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.binning.dated import Dated
from brs.binning.variables import Categorical, Numeric, Variable, bin_of_code, bin_ranges
from brs.evaluation.thinning import Thinned
from brs.models.encodings import class_counts

MIN_CUSTOMERS = 10
SLOTS = 256


@dataclass(frozen=True)
class Bin:
    name: str
    rows: int
    ratio: float  # The largest MVF ratio among the bins that it joins.
    population: Floats  # Per class.
    pooled: bool = False  # Whether it stands for values that are not named.


def shown_bins(
    variable: Variable, codes: NDArray[np.uint16], whole: bool, thinned: Thinned, ratios: Floats
) -> list[Bin]:
    """`codes` are those of the thinned rows. A small range joins its neighbour; small levels are pooled."""
    labels, spans = thinned.labels, bin_ranges(variable)
    bins = bin_of_code(variable)[codes]
    counts = class_counts(bins, len(spans), labels)
    population = counts if labels.weights is None else class_counts(bins, len(spans), labels, labels.weights)
    rows, sizes = counts @ thinned.factors, counts.sum(axis=1)
    enough = sizes >= MIN_CUSTOMERS
    if labels.groups is not None:
        # Groups that share a slot count once, so this never overstates a bin's customers.
        slots = np.bincount(bins * SLOTS + labels.groups % SLOTS, minlength=len(spans) * SLOTS)
        seen = slots.reshape(-1, SLOTS) > 0
        # A handful of groups are shops or regions rather than people.
        enough &= seen.sum(axis=1) >= np.clip(seen.any(axis=0).sum() // 10, 2, MIN_CUSTOMERS)

    def joined(name: str, parts: list[int], pooled: bool = False) -> Bin:
        total = population[parts].sum(axis=0)
        return Bin(name, round(rows[parts].sum()), float(ratios[parts].max()), total, pooled)

    n_ranges = variable.n_ranges if isinstance(variable, Numeric) else 0
    runs: list[list[int]] = []
    named, rest = [], []
    for b, (first, last) in enumerate(spans[1:], 1):
        if first <= n_ranges:
            if runs and not (enough[b] and enough[runs[-1]].any()):
                runs[-1].append(b)
            else:
                runs.append([b])
        elif enough[b] and not (isinstance(variable, Categorical) and last == variable.rare):
            named.append(joined(variable.describe(first, last), [b]))
        else:
            rest.append(b)
    names = _range_names(variable, [(spans[run[0]][0], spans[run[-1]][1]) for run in runs], whole)
    shown = [*map(joined, names, runs), *named]
    if rest:
        shown.append(joined("other levels" if isinstance(variable, Categorical) else "other", rest, True))
    return [own for own in (*shown, joined(variable.describe(*spans[0]), [0])) if own.rows]


def _range_names(variable: Variable, spans: list[tuple[int, int]], whole: bool) -> list[str]:
    weekdays = isinstance(variable, Dated) and variable.measure == "weekday"
    if isinstance(variable, Categorical) or weekdays or len(spans) < 2:
        return [variable.describe(*span) for span in spans]
    edges = [float(variable.edges[last - 1]) for _, last in spans[:-1]]
    if (whole or isinstance(variable, Dated)) and max(map(abs, edges)) < 1e15:
        highs = [_number(math.floor(edge)) for edge in edges]
        lows = [_number(math.floor(edge) + 1) for edge in edges]
        inner = [
            low if low == high else f"{low} to {high}" for low, high in zip(lows, highs[1:], strict=False)
        ]
        return [f"{highs[0]} or less", *inner, f"{lows[-1]} or more"]
    cuts = [_number(_rounded(variable.edges, last - 1)) for _, last in spans[:-1]]
    inner = [f"{low} to {high}" for low, high in pairwise(cuts)]
    return [f"up to {cuts[0]}", *inner, f"over {cuts[-1]}"]


def _rounded(edges: Floats, i: int) -> float:
    """An edge in three digits, or as many more as keep it well clear of the neighbouring codes."""
    edge = float(edges[i])
    room = np.diff(edges[max(i - 1, 0) : i + 2]).min(initial=abs(edge)) / 4
    return next(short for n in range(3, 18) if abs((short := float(f"{edge:.{n}g}")) - edge) <= room)


def _number(value: float) -> str:
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value:.15g}"  # A year takes no comma.
