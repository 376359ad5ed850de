"""Finding dates that were read after their row's time, such as today's `last_purchase` on old snapshots."""

import re
from datetime import date

import numpy as np
from numpy.typing import NDArray

from brs.binning.learn_dates import Dates, as_words, is_named_a_plan
from brs.binning.recency import is_real, last_day
from brs.tables.dates import day_number

MIN_SHARE, MIN_ROWS = 0.01, 10  # Fewer dates than this are typing errors.
_NAMED_A_LAST_EVENT = re.compile(r"(?<![a-z])(last|latest|recent)(?![a-z])")


def read_late(dates: Dates, time: Dates) -> bool:
    """Whether a column holds events that happened after their row's time, and not plans known by then.

    Plans, such as a contract's end, are named so, or run past today, or reach further in later rows.
    Events that were all read on one day stop at that day, however old the row.
    """
    filled = is_real(dates.days) & is_real(time.days)
    days, times = dates.days[filled].astype(np.float64), time.days[filled].astype(np.float64)
    name, today = dates.column.name, day_number(date.today())
    if (
        is_named_a_plan(name)
        or not _are_many(days > times + _period_length(time))
        or _are_many(days > today + 1)
    ):
        return False
    if _NAMED_A_LAST_EVENT.search(as_words(name)):
        return True
    first, last = np.quantile(times, [0.2, 0.8], method="lower")
    early, late = times <= first, times >= last
    growth = np.quantile(days[late], 0.99) - np.quantile(days[early], 0.99)
    if last > first and growth >= (times[late].max() - times[early].max()) / 2:
        return False
    end = last_day(days)
    return bool(end <= times.max() + 366 or end >= today - 31)


def _are_many(flags: NDArray[np.bool_]) -> bool:
    return bool(flags.sum() >= max(MIN_SHARE * len(flags), MIN_ROWS))


def _period_length(time: Dates) -> float:
    """Return the usual days between two times: a snapshot may be named after the start of its period."""
    gaps = np.diff(np.unique(time.real()))
    return float(np.median(gaps)) + 1 if len(gaps) else 1
