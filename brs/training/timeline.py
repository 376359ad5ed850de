"""Each row's time: reading the time column, or finding it among stacked snapshots."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from brs.arrays import Floats, Index
from brs.binning.late_dates import period_length
from brs.binning.learn_dates import as_words, find_dates, may_show_the_day
from brs.binning.recency import TOMORROW, is_real, last_day
from brs.errors import InputError, cell, listing
from brs.tables.cells import Column, fold
from brs.tables.dates import DateOrder, compact_days, read_days
from brs.tables.numbers import number_text, spelled_numbers
from brs.tables.spool import Spool

TRAINING_SHARE = 0.4  # Of the rows, in the first period. Models of fewer would understate the saved one.
TIMES_PER_ROW = 3  # Snapshots have at most this many times for each row of the most frequent customer.
_YEAR, _MONTH = r"(?P<year>(?:19|20)\d\d)", r"(?P<step>0?[1-9]|1[0-2])"
_DOTTED = (rf"{_YEAR}\.{_MONTH}", rf"{_MONTH}\.{_YEAR}")  # Months or quarters: they only give an order.
_NAMED_A_PERIOD = re.compile(r"(snapshot )?(period|year|quarter|month|week|wave)|snapshot")


@dataclass(frozen=True)
class Timeline:
    name: str
    steps: Index  # Per row: the rank of its time among the distinct ones.
    written: list[str]  # Per step.
    values: Floats  # Per step, rising.
    in_days: bool  # Whether the values are days since 1970, and not just numbers.

    @classmethod
    def of(cls, name: str, times: pa.DictionaryArray, order: DateOrder | None) -> "Timeline":
        values, in_days = read_times(times.dictionary, name, order)
        if np.isnan(values).any():
            odd = times.dictionary[np.isnan(values).argmax()].as_py()
            raise InputError(
                f"The time column {name!r} needs a date or a number in every labelled row, but holds "
                f"{cell(odd) if odd.strip() else 'a blank'}."
            )
        distinct, first, steps = np.unique(values, return_index=True, return_inverse=True)
        written = times.dictionary.take(first).to_pylist()
        return cls(name, steps[times.indices.to_numpy()], written, distinct, in_days)

    @property
    def times(self) -> Floats:
        """Per row."""
        return self.values[self.steps]

    def take(self, rows: Index) -> "Timeline":
        return replace(self, steps=self.steps[rows])

    def describe(self, rows: Index | slice = slice(None)) -> str:
        first, last = (
            self.written[step].strip() for step in (self.steps[rows].min(), self.steps[rows].max())
        )
        return first if first == last else f"{first} to {last}"

    def periods(self, count: int) -> Index:
        """Return each row's period: 0 for the earliest rows, then up to `count` of about equal size.

        Equal times are never parted.
        """
        sizes = np.bincount(self.steps)
        present = sizes > 0
        middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        later = present & (middles > TRAINING_SHARE)
        later[present.argmax()] = False
        if later.sum() <= count:
            period = np.cumsum(later)
        else:
            period = later * (
                1 + ((middles - TRAINING_SHARE) / (1 - TRAINING_SHARE) * count).astype(np.int64)
            )
        return np.searchsorted(np.unique(period[present]), period)[self.steps]


def read_times(written: pa.Array, name: str, order: DateOrder | None) -> tuple[Floats, bool]:
    """Return numbers that rise with time, NaN for what is no time, and whether they are days since 1970."""
    words = fold(written)
    numbers, days = _numbers(words, name), read_days(words, name, order)
    days = np.where(np.isnan(days), compact_days(spelled_numbers(words, ".")), days)
    in_days = bool(np.isnan(days).sum() <= np.isnan(numbers).sum())
    return days if in_days else numbers, in_days


def snapshot_lead(
    spool: Spool, names: Sequence[str], timeline: Timeline, order: DateOrder | None, excluded: Collection[str]
) -> int:
    """Return how many days after the start of their period snapshots were taken, as their own dates show.

    An export of 31 December may be named 202612. Its last purchases then run up to 30 days past its time.
    """
    if not timeline.in_days:
        return 0
    days = np.floor(timeline.values).astype(np.int64).astype("datetime64[D]")
    if not ((days == days.astype("datetime64[M]")).all() or np.is_busday(days, weekmask="Mon").all()):
        return 0
    leads, times = [], np.floor(timeline.times)
    for name, column in zip(names, spool.columns(len(names)), strict=True):
        possible = name != timeline.name and name not in excluded and may_show_the_day(name)
        if possible and (dates := find_dates(name, column, order)):
            after = (dates.days - times)[is_real(dates.days)]
            if np.count_nonzero(after < 0) > 0.1 * len(after):  # Else they are plans.
                leads.append(last_day(after.astype(np.float64)))
    near = [lead for lead in leads if -TOMORROW <= lead <= period_length(timeline.values) + TOMORROW]
    return max(near) if near and min(near) > TOMORROW else 0


def find_snapshots(
    spool: Spool, names: Sequence[str], groups: Index, order: DateOrder | None, excluded: Collection[str]
) -> Timeline | None:
    """Return the column of dates or periods that tells each customer's rows apart, if there is one."""
    most_rows, found, dated = np.bincount(groups).max(), [], []
    for name, column in zip(names, spool.columns(len(names)), strict=True):
        possible = name not in excluded and _tells_apart(column, groups, TIMES_PER_ROW * most_rows)
        if possible and (timeline := _as_timeline(name, column, order)):
            found.append(timeline)
        elif name not in excluded and find_dates(name, column, order):
            dated.append(name)
    found = [timeline for timeline in found if timeline.in_days] or found
    if len(found) > 1:
        raise InputError(
            f"The table holds several snapshots of each customer, which {listing(t.name for t in found)} "
            "tell apart. Give --time for the one that dates a row."
        )
    if found and not found[0].in_days and (dated or _may_wrap(found[0])):
        why = f"from which day the ages of {listing(dated)} count" if dated else "which came first"
        raise InputError(
            f"The table holds several snapshots of each customer, but the numbers in {found[0].name!r} "
            f"do not say {why}. Write them as 202612 or 2026-12-31, or give that column to --time if they "
            "are in order."
        )
    return next(iter(found), None)


def _may_wrap(timeline: Timeline) -> bool:
    """Whether numbers look like months, weeks or quarters that start again with a new year."""
    first, last, count = timeline.values[0], timeline.values[-1], len(timeline.values)
    return bool(first == 1 and last in (4, 12, 52, 53) and (count < last or last >= 12))


def _tells_apart(column: Column, groups: Index, max_values: int) -> bool:
    """Whether a full column has few values, and a customer's rows mostly differ in it."""
    if len(np.unique(column.numbers[:2000])) > max_values + 1:  # All that an ordinary column costs.
        return False
    levels, distinct = pd.factorize(column.numbers)
    n_values = len(distinct)
    if column.words is not None:
        levels[column.word_rows] = n_values + column.words.indices.to_numpy()
        n_values += len(column.words.dictionary)
    if not 2 <= n_values <= max_values or levels.min() < 0:
        return False
    # A join may have repeated some rows, so not all need differ.
    n_groups, n_pairs = np.count_nonzero(np.bincount(groups)), len(pd.unique(groups * n_values + levels))
    return bool(n_pairs - n_groups >= max(0.9 * (len(groups) - n_groups), 0.05 * len(groups)))


def _as_timeline(name: str, column: Column, order: DateOrder | None) -> Timeline | None:
    named = _NAMED_A_PERIOD.fullmatch(as_words(name))
    if not named and not find_dates(name, column, order, expected=column.words is not None):
        return None
    which, numbers = pd.factorize(column.numbers)
    written = list(map(number_text, numbers.tolist()))
    if column.words is not None:
        which[column.word_rows] = len(written) + column.words.indices.to_numpy()
        written += column.words.dictionary.to_pylist()
    if np.isnan(read_times(pa.array(written), name, order)[0]).any():
        return None
    return Timeline.of(name, pa.DictionaryArray.from_arrays(which, pa.array(written)), order)


def _numbers(words: pa.Array, name: str) -> Floats:
    text = pd.Series(words.to_pylist(), dtype=str)
    for pattern in _DOTTED:
        parts = text.str.extract(f"^{pattern}$").astype(float)
        if parts.notna().all(axis=None):
            return np.asarray(100 * parts["year"] + parts["step"])
    year_last = text.str.fullmatch(r"(\d{1,2}|\d{3,4})(19|20)\d\d").all()
    if year_last and not text.str.match(r"(19|20)\d\d[01]").all():
        raise InputError(
            f"The time column {name!r} holds {cell(text[0])}. Write dates year first, as 2026-12-31."
        )
    return spelled_numbers(words, ".")
