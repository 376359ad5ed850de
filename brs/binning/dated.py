"""Variables that are made from dates. None is the date itself, which would go stale."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.binning.recency import Recency
from brs.binning.strays import Tolerance, is_remark
from brs.binning.variables import MISSING, PLACEHOLDERS, Numeric, Variable
from brs.tables.cells import Column
from brs.tables.dates import DateStyle, compact_days, day_number

# An "age" runs from the date to the row's time or to the as-of day; a "gap" to another column's date.
Measure = Literal["age", "gap", "weekday"]

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# "No date" among numbers such as 20261231, as text and as a number.
COMPACT_BLANKS = ("0", "00000000", "-1", "10101", "00010101", "999999", "99999999")
_ZERO_DATE = re.compile(r"0+[-/.]0+[-/.]0+( [0:.]+)?")  # MySQL's and SAP's "no date".


@dataclass(frozen=True)
class DateColumn:
    """How one column's dates were written in training."""

    name: str
    style: DateStyle
    strays: tuple[str, ...]  # Words and numbers that recur among the dates, read as missing.
    tolerance: Tolerance = "none"  # Stands for the strays that are not stored.
    lead: int = 0  # Of a time that names a period: how many days into it the snapshots were taken.

    @cached_property
    def takes(self) -> Tolerance:
        """Which unlisted text is missing. Where people type several remarks, new ones are to be expected."""
        typed_in = self.tolerance == "none" and sum(map(is_remark, self.strays)) > 1
        return "remarks" if typed_in else self.tolerance


@dataclass(frozen=True)
class Dated(Numeric):
    """A whole number of days, or a weekday from 0 for Monday. It is missing where any of its dates is."""

    measure: Measure
    dates: tuple[DateColumn, ...]  # Days count from the first to the second, or else to the table's day.
    recency: Recency | None  # Of an age whose column shows which day a table describes.

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.dates)

    @property
    def time(self) -> str | None:
        """The column that dates each row, if this is an age that is counted to it."""
        return self.dates[1].name if self.measure == "age" and self.dates[1:] else None

    def encode_days(self, start: Floats, end: Floats | int) -> NDArray[np.uint16]:
        return self._code(measured(self.measure, start, end))

    def describe(self, first: int, last: int) -> str:
        if self.measure != "weekday" or first == MISSING:
            return super().describe(first, last)
        codes = self._code(np.arange(7.0))
        return ", ".join(day for day, code in zip(WEEKDAYS, codes, strict=True) if first <= code <= last)


def moves_with_the_clock(variable: Variable) -> bool:
    """Whether the same row gets another code on a later day."""
    return isinstance(variable, Dated) and variable.measure == "age" and not variable.time


def witness(variables: Iterable[Variable]) -> Dated | None:
    """Return the age that best shows a table's day: the one whose dates lie densest just before it."""
    ages = [(sum(v.recency.reaches), v.name, v) for v in variables if isinstance(v, Dated) and v.recency]
    return min(ages)[2] if ages else None


def measured(measure: Measure, start: Floats, end: Floats | int) -> Floats:
    return (start + 3) % 7 if measure == "weekday" else end - start


def is_no_date(word: str) -> bool:
    return word in PLACEHOLDERS or bool(_ZERO_DATE.fullmatch(word))


def days_by_row(column: Column, by_word: Floats) -> Floats:
    days = compact_days(column.numbers)
    days[column.numbers == np.inf] = day_number(date.max)  # PostgreSQL's "infinity".
    days[column.numbers == -np.inf] = day_number(date.min)
    if column.words is not None:
        days[column.word_rows] = by_word[column.words.indices.to_numpy()]
    return days
