"""What a model remembers of its training rows: enough to know them again, and nothing that names one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.binning.dated import moves_with_the_clock
from brs.binning.variables import Variable
from brs.tables.digests import Digests, absorb

DISTINCT = 0.98  # Below this share of distinct rows, different customers often look alike.


@dataclass(frozen=True)
class TimeSpan:
    column: str
    first: float
    last: float
    in_days: bool
    horizon: int | None = None  # The days from a time until its outcome is known.

    def holds(self, times: Floats) -> NDArray[np.bool_]:
        return (times >= self.first) & (times <= self.last)


@dataclass(frozen=True)
class Record:
    digests: NDArray[np.uint32]  # The low half of each row's `content_digests`, sorted. Copies count once.
    rates: Floats  # Per class.
    latest_rates: Floats  # In the latest period, or without a time column in all rows.
    time_span: TimeSpan | None

    def recognises(self, contents: Digests) -> NDArray[np.bool_]:
        """Return which of a table's rows were trained on, from their `content_digests`.

        None are, unless more look like training rows than would by coincidence.
        """
        digests, n_known = contents.astype(np.uint32), len(self.digests)
        first, stop = (np.searchsorted(self.digests, digests, side) for side in ("left", "right"))
        # The chance that a fresh row equals a training row is that of a training row equalling another.
        n_single = np.count_nonzero(np.unique_counts(self.digests).counts == 1)
        chance = 1 - n_single / (n_known + 2)
        found = stop > first if chance < 1 - DISTINCT else occurrences(digests) < stop - first
        n_found, expected = found.sum(), chance * len(digests)
        holds_all = n_found == n_known and (chance < DISTINCT or len(digests) == n_known)
        return found & bool(holds_all or n_found > 1.1 * expected + 4 * expected**0.5)


def content_digests(
    variables: Iterable[Variable], codes: Iterable[NDArray[np.uint16]], n_rows: int
) -> Digests:
    """Return a digest per row, from the codes of those variables that stay the same from day to day."""
    digests = np.zeros(n_rows, np.uint64)
    for variable, values in zip(variables, codes, strict=True):
        if not moves_with_the_clock(variable):
            absorb(digests, values)
    return digests


def occurrences(digests: NDArray[np.unsignedinteger]) -> NDArray[np.int64]:
    """Return, per row, how many equal digests come before it."""
    order = np.argsort(digests, kind="stable")
    out = np.empty(len(order), np.int64)
    out[order] = np.arange(len(order)) - np.searchsorted(digests[order], digests[order])
    return out
