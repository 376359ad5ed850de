"""Telling which day a table describes, from a column such as `last_purchase` whose dates run up to it."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.tables.dates import day_number

LONG_AGO = day_number(date(1901, 1, 1))  # Earlier dates are some system's "no date".
FAR_FUTURE = day_number(date(2099, 1, 1))  # From here on a date means "never".
ANY = 10**6  # Days: further than any date.

# Counts of dates. The more a table has, the closer to its day the latest of them must be.
SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096)
MISS_RATE = 0.001  # The share of honest tables that end further back than `Recency.reaches`.
MIN_RANK = 7  # Below this rank, training's youngest ages are too noisy to be a limit.
LENIENT_STEPS = 3  # Before refusing, a table is taken to be this many of `SIZES` smaller.
GRACE_DAYS = 7  # An export may be this old, or end before a holiday, and still count as today's.
EXACT_END_SIZE = 16  # From this many dates, ending exactly where training's ended is no coincidence.
NEAR_DAYS = 31
TOMORROW = 1  # It has begun in another time zone.
HISTORIC_DAYS = 731
LATE_SHARE, LATE_DATES = 0.02, 3  # Fewer dates after a day are typing errors, unless they are most of all.


@dataclass(frozen=True)
class Window:
    """Where a table's dates must end, in days from today or from training's day, to be of that day."""

    today: bool
    earliest: int
    latest: int = ANY
    outliers: int = 0  # So many dates may lie after `latest`.
    until: int = ANY  # The last day on which this holds.


@dataclass(frozen=True)
class Recency:
    """How closely a column's dates ran up to the day of their rows in training. Days count from 1970."""

    day: int | None  # Training's own day. Models of format 2 that have a time column did not record it.
    end: int | None  # The column's latest date, up to the day on which the model was trained.
    margin: int  # Where dates are sparse, other rows of the same export may end this many days later.
    reaches: tuple[int, ...]  # Per one of `SIZES`: the greatest likely age of the latest of so many dates.

    @classmethod
    def of(cls, ages: Floats, day: int | None, end: int | None) -> "Recency | None":
        """Summarise a column's ages. Return None unless the youngest are near zero."""
        youngest = -last_day(-ages) if len(ages) else ANY
        if not -GRACE_DAYS <= youngest <= NEAR_DAYS:
            return None
        ages = np.sort(ages[ages >= youngest])
        shares = np.minimum(1 - MISS_RATE ** (1 / np.array(SIZES)), 0.95)
        ranks = np.minimum(np.maximum(shares * len(ages), MIN_RANK), len(ages) - 1).astype(np.int64)
        # Up to the next older age, so that a column of months reaches to the end of a month.
        older = np.append(ages, ages[-1] + 1)[np.searchsorted(ages, ages[ranks], "right")]
        margin = 1.5 * (ages[9] - youngest) if len(ages) > 9 else ANY
        return cls(day, end, int(margin), tuple((older - 1).astype(np.int64).tolist()))

    def windows(self, size: int) -> list[Window]:
        """Return the rule for a table with `SIZES[size]` dates. The first window that fits decides."""

        def reach(size: int) -> int:
            return self.reaches[size] if size >= 0 and SIZES[size] > 2 else ANY

        lenient, oldest = reach(size - LENIENT_STEPS), self.reaches[0] + 366
        if self.day is None or self.end is None:
            return [Window(True, -lenient - GRACE_DAYS)]
        same = Window(False, self.end - self.day, self.end - self.day)
        return [
            *[same] * (SIZES[size] >= EXACT_END_SIZE),
            # A few old dates are lapsed customers of today, unless training's day is itself long past.
            Window(True, -reach(size), until=self.day + min(oldest, HISTORIC_DAYS)),
            Window(False, -lenient, self.margin, min(SIZES[size] // 8, LATE_DATES - 1)),
            Window(True, -min(lenient, oldest) - GRACE_DAYS),
        ]

    def table_day(self, days: Floats, today: int) -> int | None:
        """Return today or training's day, whichever a table's real dates fit; None if they fit neither."""
        if not len(days):
            return today
        if runs_past(days, today):
            return None
        size = int(np.searchsorted(SIZES, len(days), "right")) - 1
        days = days[days <= today + TOMORROW]
        for window in self.windows(size):
            day = today if window.today else self.day
            assert day is not None
            recent, n_after = (
                days.max() >= day + window.earliest,
                np.count_nonzero(days > day + window.latest),
            )
            if recent and n_after <= window.outliers and today <= window.until:
                return day
        return None


def runs_past(days: Floats, day: int) -> bool:
    """Whether a table's real dates show it to be of a later day than `day`."""
    n_late = np.count_nonzero(days > day + TOMORROW)
    return bool(n_late >= max(LATE_SHARE * len(days), LATE_DATES) or 2 * n_late > len(days))


def is_real(days: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Per day, whether it is neither blank nor a sentinel."""
    return (days >= LONG_AGO) & (days < FAR_FUTURE)


def real_days(days: NDArray[np.floating]) -> Floats:
    """Return the days without blanks and sentinels."""
    return days[is_real(days)].astype(np.float64)


def last_day(days: Floats) -> int:
    """Return the latest of some real days, but for lone typing errors."""
    high, higher = np.quantile(days, [0.9, 0.99], method="lower")
    return int(days[days <= 2 * higher - high + 7].max())
