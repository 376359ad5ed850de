"""Which text is a date, and which day it is, counted from 1970."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from brs.arrays import Floats
from brs.errors import InputError, cell

DateOrder = Literal["day-first", "month-first"]

_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:n]: i for i, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, len(name))}
# A quick test that every date passes, and few other words.
DATE_LIKE = (
    r"\d[-/.] ?\d+[-/.] ?\d|^\d{4}[-/]\d\d$|^\d\d?/\d{4}$"
    rf"|(^|[^a-z])({'|'.join(name[:3] for name in _MONTHS.split())})[a-z]*[-/., ]*\d"
)

_TIME = (
    r"(?P<last>\d)(?:t|:|,?\s+(?:at\s+)?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?[\s\x{202f}]*(?P<half>[ap]m)?\s*(?:z|[a-z]{3,4})?\s*"
    r"(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?(?:\s*[\[(a-z][a-z/_ )\]]+)?$"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY, _NAME, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>[a-z]{3,9})\.?", r"(?P<y>\d{4}|\d\d)"
_EITHER_ORDER = re.compile(
    rf"{_WEEKDAY}(?P<d>\d\d?)(?:([-/])|(\. ?))(?P<m>\d\d?)(?(2)\2|\3(?=\d{{4}})){_YEAR}"
)
_ONE_ORDER = [
    re.compile(_WEEKDAY + pattern)
    for pattern in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?|[a-z]{3})\2(?P<d>\d\d?)",
        r"(?P<d>\d\d)\.(?P<m>\d\d)\.(?P<y>\d\d)",  # Only in full: 1.2.10 is a version.
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]+{_DAY}(?:, ?|[-/ ]){_YEAR}",
        _NAME + r" +(?P<d>\d\d?) \d\d:[\d:.]+(?: [a-z]{3,4})? (?P<y>\d{4})(?: [a-z]{3,4})?",  # Unix and Java.
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
        r"(?P<m>\d\d?(?=/)|[a-z]{3,9})[-/ ](?P<y>(?:19|20)\d\d)",
    )
]
# Quarters, halves, months and ISO weeks. Only a time column is read this way: elsewhere they are levels.
_PERIODS = [
    re.compile(r"(?P<y>(?:19|20)\d\d)[-_ ]?(?P<unit>[hqmw])(?P<step>\d\d?)"),
    re.compile(r"(?P<unit>[hqmw])(?P<step>\d\d?)[-_ /](?P<y>(?:19|20)\d\d)"),
]
_MONTHS_IN = {"h": 6, "q": 3, "m": 1}


@dataclass(frozen=True)
class DateStyle:
    """What a date does not say itself."""

    order: DateOrder | None
    first_year: int  # A year of two digits is one of the hundred from this one.


class Spellings:
    """A column's distinct, lower-case words, taken apart as dates. A time of day and its zone are ignored."""

    def __init__(self, words: pa.Array) -> None:
        dates = pc.replace_substring_regex(words, _TIME, r"\1").dictionary_encode()
        self._written, self._which = dates.dictionary.to_pylist(), dates.indices.to_numpy()
        fields = np.array([_fields(text) for text in self._written], np.int64).reshape(-1, 5)
        self._year, self._month, self._day = fields.T[:3]
        self._short, self._either = fields.T[3:].astype(np.bool_)

    def possible(self) -> np.ndarray:
        """Per word, whether it is a date in some order."""
        return ~np.isnan(np.fmax(*self._both(2000)))[self._which]

    def days(self, style: DateStyle) -> Floats:
        """Per word; NaN where it is no date in this style. Without an order, so is one that needs it."""
        day_first, month_first = self._both(style.first_year)
        if style.order:
            return (day_first if style.order == "day-first" else month_first)[self._which]
        earlier, later = np.fmin(day_first, month_first), np.fmax(day_first, month_first)
        return np.where(earlier == later, later, np.nan)[self._which]

    def shown_order(self, name: str) -> DateOrder | None:
        """The order of the dates that can be read only one way."""
        day_first, month_first = self._one_way()
        if day_first and month_first:
            raise InputError(
                f"The column {name!r} holds both {cell(day_first)} and {cell(month_first)}. "
                "Write all its dates in one order, best as 2026-12-31."
            )
        return "day-first" if day_first else "month-first" if month_first else None

    def style(self, name: str, order: DateOrder | None) -> DateStyle:
        """The style of a whole column. `order` is the user's."""
        shown = self.shown_order(name)
        if order and shown and order != shown:
            example = "".join(self._one_way())
            raise InputError(f"The column {name!r} holds {cell(example)}, but --date-order is {order}.")
        day_first, month_first = self._both(2000)
        doubtful = self._first(np.abs(day_first - month_first) > 0)
        if doubtful and not (order or shown):
            raise InputError(
                f"The column {name!r} holds dates such as {cell(doubtful)}, which may have the day or the "
                "month first. Give --date-order day-first or month-first."
            )
        return DateStyle(order or shown, self._first_year(~np.isnan(np.fmax(day_first, month_first))))

    def _first_year(self, valid: np.ndarray) -> int:
        """Centre the century on the column's years, so that births fall in the past and renewals ahead."""
        years, now = self._year[valid], date.today().year
        if not self._short[valid].all():
            years = years[~self._short[valid] & (years > now - 110) & (years < now + 50)]
        elif len(years):
            years = np.unique(years)
            start = years[np.diff(years, prepend=years[-1] - 100).argmax()]  # After the longest gap.
            years = start + (years - start) % 100
            years += (now + 20 - (years.min() + years.max()) // 2) // 100 * 100
        return int(years.min() + years.max() + 1) // 2 - 50 if len(years) else now - 80

    def _both(self, first_year: int) -> tuple[Floats, Floats]:
        year = np.where(self._short, first_year + (self._year - first_year) % 100, self._year)
        day_first = _days(year, self._month, self._day)
        return day_first, np.where(self._either, _days(year, self._day, self._month), day_first)

    def _one_way(self) -> tuple[str, str]:
        no_day_first, no_month_first = map(np.isnan, self._both(2000))
        return self._first(no_month_first & ~no_day_first), self._first(no_day_first & ~no_month_first)

    def _first(self, flags: np.ndarray) -> str:
        return self._written[flags.argmax()] if flags.any() else ""


def read_days(words: pa.Array, name: str, order: DateOrder | None) -> Floats:
    """Each of a column's distinct spellings as days since 1970 in UTC, or NaN where it is no date."""
    words = pc.utf8_lower(words)
    spellings = Spellings(words)
    return spellings.days(spellings.style(name, order)) + _seconds(words) / 86_400


def compact_days(numbers: Floats) -> Floats:
    """Return the day of each number such as 20261231 or 202612, and NaN for the others."""
    is_month = ((numbers >= 1900_00) & (numbers < 2100_00)) | (numbers == 9999_12)
    is_month &= numbers == np.rint(numbers)
    numbers, days = np.where(is_month, 100 * numbers.clip(0, 1e6) + 1, numbers), np.full(len(numbers), np.nan)
    at = np.flatnonzero((numbers >= 1000_00_00) & (numbers < 10_000_00_00) & (numbers == np.rint(numbers)))
    digits = numbers[at].astype(np.int64)
    days[at] = _days(digits // 10_000, digits // 100 % 100, digits % 100)
    return days


def day_number(day: date) -> int:
    return day.toordinal() - _EPOCH


def day_of(number: int) -> date:
    return date.fromordinal(number + _EPOCH)


@lru_cache(1 << 16)  # Every block of a table holds much the same days.
def _fields(text: str) -> tuple[int, int, int, bool, bool]:
    """Year, month and day; whether the year has two digits; whether day and month may be swapped."""
    for pattern in (_EITHER_ORDER, *_ONE_ORDER):
        if found := pattern.fullmatch(text):
            year, month = found["y"], found["m"]
            number = int(month) if month.isdigit() else _MONTH_NUMBERS.get(month, 0)
            day = int(found.groupdict().get("d", 1))
            return int(year), number, day, len(year) == 2, pattern is _EITHER_ORDER
    if period := next(filter(None, (pattern.fullmatch(text) for pattern in _PERIODS)), None):
        return *_first_day(int(period["y"]), period["unit"], int(period["step"])), False, False
    return 0, 0, 0, False, False


def _first_day(year: int, unit: str, step: int) -> tuple[int, int, int]:
    if unit != "w":
        return year, (step - 1) * _MONTHS_IN[unit] + 1, 1
    monday = date.fromisocalendar(year, 1, 1) + timedelta(weeks=step - 1)
    return monday.year, monday.month, monday.day


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> Floats:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (
        m.astype("datetime64[D]").astype(np.int64) for m in (months, months + np.timedelta64(1, "M"))
    )
    valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(valid, first + day - 1, np.nan)


def _seconds(words: pa.Array) -> Floats:
    """From the written day's midnight in UTC."""
    time = pc.extract_regex(words, _TIME)

    def text(field: str) -> pa.Array:
        return pc.struct_field(time, field).fill_null("")

    def number(field: str, prefix: str = "0") -> Floats:
        return pc.binary_join_element_wise(prefix, text(field), "").cast(pa.float64()).to_numpy()

    def equals(field: str, value: str) -> np.ndarray:
        return pc.equal(text(field), value).to_numpy(zero_copy_only=False)

    hour = np.where(equals("half", ""), number("hour"), number("hour") % 12 + 12 * equals("half", "pm"))
    zone = np.where(equals("sign", "-"), -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
    return 60 * (60 * hour + number("minute") - zone) + number("second") + number("fraction", "0.")
