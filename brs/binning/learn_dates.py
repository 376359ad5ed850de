"""Finding the columns that hold dates, the day that the table describes, and the variables they give."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import combinations, count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.binning.calendar import Calendar
from brs.binning.dated import FAR_FUTURE, Clock, DateColumn, Dated, Measure, days_by_row, is_no_date, measured
from brs.binning.learn import MAX_STRAYS, Learnt, are_few, learn_quantity
from brs.binning.variables import PLACEHOLDERS
from brs.settings import BinningSettings
from brs.tables.cells import Column
from brs.tables.dates import DATE_LIKE, DateOrder, Spellings, compact_days, day_number, day_of
from brs.tables.numbers import number_text

MAX_PAIRED = 5  # The fullest date columns, between which gaps are measured.
MIN_LEEWAY = 31
LAST_DATES = 10  # So many show how abruptly a column ends.
# "No date" among numbers such as 20261231, as text and as a number.
_COMPACT_BLANKS = ("0", "00000000", "-1", "10101", "00010101", "99999999")
_NAMED_A_DATE = re.compile(r"(?<![a-z])((birth)?date|datum|dt|day|dob|snapshot)(?![a-z])")
_LONG_AGO = day_number(date(1901, 1, 1))  # Earlier dates are some system's "no date".
# The latest of such dates says nothing about the day of the export, even if it has passed by now.
_NOT_RECENT = re.compile(
    r"birth|expir|renew|matur|deadline|churn|cancel|terminat"
    r"|(?<![a-z])(dob|born|ends?|due|until|next|valid to)(?![a-z])"
)


@dataclass(frozen=True)
class Dates:
    column: DateColumn
    days: NDArray[np.float32]  # Per row. Whole days fit exactly.
    notice: str | None

    def real(self) -> Floats:
        """The days without blanks and sentinels."""
        return self.days[(self.days >= _LONG_AGO) & (self.days < FAR_FUTURE)].astype(np.float64)


def find_dates(name: str, column: Column, order: DateOrder | None, *, expected: bool = False) -> Dates | None:
    """The column as dates, if that is what it holds but for a few strays. A time is `expected` to."""
    compact = _has_compact_dates(name, column.numbers, expected)
    if not compact and not (column.words is not None and _has_spelt_dates(column.words.dictionary)):
        return None
    written = column.words if column.words is not None else pa.array([], pa.string()).dictionary_encode()
    words = written.dictionary
    spellings = Spellings(words)
    possible = spellings.possible()
    sizes = np.bincount(written.indices.to_numpy(), minlength=len(words))
    numbers, counts = np.unique(column.numbers[np.isfinite(column.numbers)] + 0.0, return_counts=True)
    valid = ~np.isnan(compact_days(numbers))
    if np.count_nonzero(~possible) + np.count_nonzero(~valid) > 3 * MAX_STRAYS:
        return None
    others = [
        *zip(words.filter(~possible).to_pylist(), sizes[~possible].tolist(), strict=True),
        *zip(map(number_text, numbers[~valid].tolist()), counts[~valid].tolist(), strict=True),
    ]
    blanks = _COMPACT_BLANKS if compact else ()
    strays = {word: size for word, size in others if not (is_no_date(word) or word in blanks)}
    n_dates = int(sizes[possible].sum() + counts[valid].sum())
    if not are_few(strays, n_dates, int(possible.sum() + valid.sum())):
        return None
    style = spellings.style(name, order)
    notice = None
    if strays:
        total = sum(strays.values())
        notice = f"{name!r}: {total:,} values that are not dates, such as {min(strays)!r}, count as missing."
    days = days_by_row(column, spellings.days(style)).astype(np.float32)
    return Dates(DateColumn(name, style, tuple(sorted([*strays, *blanks]))), days, notice)


def set_clock(found: Sequence[Dates], calendar: Calendar) -> tuple[Clock, str | None]:
    """The as-of day: the user's, else the table's latest past date. With it, a notice if it is inferred."""
    if calendar.as_of:
        return Clock(day_number(calendar.as_of), 0, inferred=False), None
    today = day_number(date.today())
    ends = [
        (end, dates.column.name, 2 * len(dates.real()) > len(dates.days))
        for dates in found
        if not _NOT_RECENT.search(_as_words(dates.column.name)) and (end := _latest(dates, today)) is not None
    ]
    # A date that few rows have, in the year after the others end, may be the outcome's: it came later.
    full = max((end for end, _, is_full in ends if is_full), default=-np.inf)
    day, name = max(
        ((end, name) for end, name, _ in ends if not 7 < end - full <= 366), default=(today, None)
    )
    why = "today" if name is None else f"the latest date in {name!r}"
    notice = (
        f"Ages of dates are counted from {day_of(day)}, {why}. If the table is of another day, give --as-of."
    )
    return Clock(day, today - day, inferred=True), notice


def date_variables(
    found: Sequence[Dates], origin: Dates | Clock, settings: BinningSettings, taken: Collection[str]
) -> Iterator[Learnt]:
    """Each column's age and weekday, and the gaps between columns.

    Ages are counted to `origin`. No variable gets a name in `taken`.
    """
    names = set(taken)

    def variable(title: str, measure: Measure, start: Dates, end: Dates | Clock | None = None) -> Learnt:
        name = next(n for i in count(1) if (n := title if i == 1 else f"{title} ({i})") not in names)
        names.add(name)
        clock = end if isinstance(end, Clock) else None
        until = end.days.astype(np.float64) if isinstance(end, Dates) else clock.day if clock else 0
        plain, codes = learn_quantity(name, measured(measure, start.days.astype(np.float64), until), settings)
        first = replace(start.column, leeway=_leeway(start, clock.day)) if clock else start.column
        dates = (first, end.column) if isinstance(end, Dates) else (first,)
        dated = Dated(name, plain.edges, (), (), plain.bin_starts, measure, dates, clock)
        return Learnt(dated, codes, whole=False, identifier=False)

    for dates in found:
        name, real = dates.column.name, dates.real()
        yield variable(f"{name}: days ago", "age", dates, origin)
        # Among few days, a weekday is the date in disguise.
        if len(np.unique(real)) > 50 and np.ptp(np.quantile(real, [0.25, 0.75])) >= 28:
            yield variable(f"{name}: weekday", "weekday", dates)
    varied = [dates for dates in found if np.nanmin(dates.days) < np.nanmax(dates.days)]
    fullest = sorted(varied, key=lambda dates: (np.isnan(dates.days).sum(), dates.column.name))[:MAX_PAIRED]
    in_time = sorted(fullest, key=lambda dates: (np.nanmedian(dates.days), dates.column.name))
    for start, end in combinations(in_time, 2):
        yield variable(f"{start.column.name}: days to {end.column.name}", "gap", start, end)


def _has_spelt_dates(words: pa.Array) -> bool:
    # Strays are limited, so the first words settle it for an ordinary column, however many it has.
    head = words[: 2 * MAX_STRAYS]
    alike = head.filter(pc.match_substring_regex(head, DATE_LIKE))
    needed = max(len(head) - MAX_STRAYS - len(PLACEHOLDERS), 1)
    return len(alike) >= needed and Spellings(alike).possible().sum() >= needed


def _has_compact_dates(name: str, numbers: Floats, expected: bool) -> bool:
    """Whether numbers are dates such as 20261231, but for blanks and 1% of errors."""
    if not np.fmax.reduce(numbers, initial=0) >= 1901_01_01:  # All that an ordinary column costs.
        return False
    filled = numbers[np.isfinite(numbers) & ~np.isin(numbers, list(map(float, _COMPACT_BLANKS)))]
    if np.count_nonzero(np.isnan(compact_days(filled[:200]))) > 100:
        return False
    days = compact_days(filled)
    if 100 * np.count_nonzero(np.isnan(days)) > len(days):
        return False
    real = np.unique(filled[(days >= _LONG_AGO) & (days < FAR_FUTURE)])
    if expected or _NAMED_A_DATE.search(_as_words(name)):
        return len(real) > 0
    # One number in 27 is a date by chance. Within one month, so is every code of a short series.
    return len(real) >= (5 if len(np.unique(real // 100)) > 1 else 20)


def _as_words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()


def _latest(dates: Dates, today: int) -> int | None:
    """The last day but for lone typing errors, or None if the column runs into the future."""
    real = dates.real()
    if not len(real):
        return None
    high, higher = np.quantile(real, [0.9, 0.99], method="lower")
    tomorrow = today + 1  # It has begun in another time zone.
    return None if higher > tomorrow else int(real[real <= min(2 * higher - high + 7, tomorrow)].max())


def _leeway(dates: Dates, day: int) -> int | None:
    real = np.sort(dates.real())
    past = real[real <= day + 1]
    if len(past) < LAST_DATES or len(real) - len(past) > max(0.002 * len(real), len(real) >= 200):
        return None
    # Where the latest dates are far apart, other rows of the same export lie well beyond them.
    thinning = 1.5 * (past[-1] - past[-LAST_DATES]) - (day - past[-1])
    return int(max(np.ptp(np.quantile(real, [0.01, 0.99])) // 20, thinning, MIN_LEEWAY))
