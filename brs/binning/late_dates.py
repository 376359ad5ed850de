"""Finding dates that were read after their row's time, such as today's `last_purchase` on old snapshots."""

from datetime import date

import numpy as np
from numpy.typing import NDArray

from brs.binning.learn_dates import Dates, is_named_a_last_event, is_named_a_plan
from brs.binning.recency import is_real, last_day
from brs.tables.dates import day_number

MIN_SHARE, MIN_ROWS = 0.01, 10  # Fewer dates than this are typing errors.


def read_late(dates: Dates, time: NDArray[np.floating]) -> bool:
    """Whether a column holds events that happened after their row's time, and not plans known by then.

    Plans, such as a contract's end, are named so, or run past today, or reach further in later rows.
    Events that were all read on one day stop at that day, however old the row.
    """
    filled = is_real(dates.days) & is_real(time)
    days, times = dates.days[filled].astype(np.float64), time[filled].astype(np.float64)
    name, today = dates.column.name, day_number(date.today())
    if (
        is_named_a_plan(name)
        or not _are_many(days > times + period_length(times) + 1)
        or _are_many(days > today + 1)
    ):
        return False
    if is_named_a_last_event(name):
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


def period_length(times: NDArray[np.floating]) -> float:
    """Return the usual days between two times, or 0 if there is only one."""
    gaps = np.diff(np.unique(times))
    return float(np.median(gaps)) if len(gaps) else 0
