"""The coded table, and learning its variables from a spool."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Index
from brs.binning.calendar import Calendar
from brs.binning.customers import Customers
from brs.binning.dated import moves_with_the_clock
from brs.binning.late_dates import read_late
from brs.binning.learn import MIXED_UNITS, Learnt, learn_variable, mixed_units_notice, why_unusable
from brs.binning.learn_dates import Dates, date_variables, find_dates, infer_day
from brs.binning.variables import Variable, columns_of
from brs.errors import InputError
from brs.settings import BinningSettings
from brs.tables.cells import Cells, Column
from brs.tables.dates import day_number
from brs.tables.source import CELLS_PER_BLOCK
from brs.tables.spool import Spool
from brs.threads import Spread, slices, stream_map

Codes = NDArray[np.uint16]  # Shape (variables, rows).

WIDE = 1000


@dataclass(frozen=True)
class CodedTable:
    variables: tuple[Variable, ...]
    codes: Codes
    whole: NDArray[np.bool_]  # Per variable: whole numbers that may stand for categories.

    @property
    def n_rows(self) -> int:
        return self.codes.shape[1]

    def take(self, variables: Index | None = None, rows: Index | None = None) -> "CodedTable":
        kept = np.arange(len(self.variables)) if variables is None else variables
        return CodedTable(
            tuple(self.variables[v] for v in kept), take(self.codes, kept, rows), self.whole[kept]
        )


@dataclass(frozen=True)
class Binned:
    table: CodedTable
    set_aside: dict[str, str] = field(default_factory=dict)  # Column name to reason.
    notices: tuple[str, ...] = ()
    day: int | None = None  # That the table describes, or its latest time. None if it has no dates.
    late: frozenset[str] = frozenset()  # Columns of dates that seem to be read after their row's time.


def take(codes: Codes, variables: Index, rows: Index | slice | None = None) -> Codes:
    """A contiguous copy of part of the codes, made without a full-width or full-length one on the way."""
    if rows is None or isinstance(rows, slice):
        return np.ascontiguousarray(codes[variables, rows or slice(None)])
    out = np.empty((len(variables), len(rows)), np.uint16)
    for i, variable in enumerate(variables):
        codes[variable].take(rows, out=out[i], mode="clip")
    return out


def bin_table(
    spool: Spool,
    names: Sequence[str],
    settings: BinningSettings,
    categorical: Collection[str] = (),
    keep: Collection[str] = (),
    *,
    calendar: Calendar | None = None,
    drop_row_numbers: bool = False,
    groups: Index | None = None,
    spread: Spread = stream_map,
) -> Binned:
    """Learn and code every column, a few at a time. Columns in `keep` stay even if nearly empty.

    `names` are the spool's columns. The calendar's time is among them, and gives no variable.
    `groups` says whose each row is, if customers have several.
    `spread` may run its function on another machine, so that function never touches the spool.
    """
    min_filled = max(math.ceil(settings.min_filled_share * spool.n_rows), 1)
    if len(names) <= WIDE and settings.enough_filled_rows:
        min_filled = min(min_filled, settings.enough_filled_rows)

    calendar = calendar or Calendar()
    order, customers = calendar.order, Customers(settings.min_level_rows, groups)

    def learn_one(name: str, column: Column) -> Learnt | Dates | str:
        if name == calendar.time:
            return find_dates(name, column, order, expected=True, customers=customers) or "no dates"
        dates = None if name in categorical else find_dates(name, column, order, customers=customers)
        return dates or learn_variable(
            name,
            column,
            settings,
            categorical=name in categorical,
            min_filled=1 if name in keep else min_filled,
            groups=groups,
        )

    def learn(unit: tuple[Sequence[str], Cells]) -> list[Learnt | Dates | str]:
        own, cells = unit
        return [learn_one(name, cells.column(i)) for i, name in enumerate(own)]

    # Pages that are never written take no memory, so room for every column costs only what is used.
    codes = np.empty((len(names), spool.n_rows), np.uint16)
    usable: list[Variable] = []
    found: list[Dates] = []
    notices: list[str | None] = []
    whole, set_aside = [], {}
    time, day = None, None

    def add(learnt: Learnt) -> None:
        codes[len(usable)] = learnt.codes
        usable.append(learnt.variable)
        whole.append(learnt.whole)

    parts = slices(len(names), max(min(CELLS_PER_BLOCK // spool.n_rows, -(-len(names) // 4)), 1))
    units = ((names[columns], spool.read(columns)) for columns in parts)
    outcomes = (outcome for part in spread(learn, units) for outcome in part)
    for name, outcome in zip(names, outcomes, strict=True):
        if name == calendar.time:
            if isinstance(outcome, Dates):
                time = Dates(replace(outcome.column, lead=calendar.lead), outcome.days + calendar.lead, None)
        elif isinstance(outcome, str):
            set_aside[name] = outcome
            if outcome == MIXED_UNITS:
                notices.append(mixed_units_notice(name))
        elif drop_row_numbers and isinstance(outcome, Learnt) and outcome.identifier and name not in keep:
            set_aside[name] = "a row number or an id"
        else:
            notices.append(outcome.notice)
            if isinstance(outcome, Dates):
                found.append(outcome)
            else:
                add(outcome)
    if found:
        day, notice = _day(found, time, calendar)
        made = []
        for learnt in date_variables(found, time or day, settings, names):
            name = learnt.variable.columns[0]
            if why := why_unusable(learnt, 1 if name in keep else min_filled):
                set_aside.setdefault(name, why)
            else:
                made.append(learnt)
        if len(usable) + len(made) > len(codes):
            codes.resize((len(usable) + len(made), spool.n_rows), refcheck=False)
        for learnt in made:
            add(learnt)
        for name in columns_of(learnt.variable for learnt in made):
            set_aside.pop(name, None)
        if any(map(moves_with_the_clock, usable)):
            notices.append(notice)
    table = CodedTable(tuple(usable), codes[: len(usable)], np.array(whole, np.bool_))
    late: frozenset[str] = frozenset()
    if found and (time or calendar.as_of):
        own_days = time.days if time else np.full(spool.n_rows, day, np.float32)
        late = frozenset(dates.column.name for dates in found if read_late(dates, own_days))
    return Binned(table, set_aside, tuple(filter(None, notices)), day, late)


def _day(found: Sequence[Dates], time: Dates | None, calendar: Calendar) -> tuple[int, str | None]:
    """Return the latest time, else the as-of day, else the day that the dates show with a notice."""
    if time:
        return int(np.nanmax(time.days)), None
    return (day_number(calendar.as_of), None) if calendar.as_of else infer_day(found)


def no_usable_column(set_aside: dict[str, str]) -> InputError:
    reasons = Counter(set_aside.values())
    examples = {reason: name for name, reason in reversed(set_aside.items())}
    summary = "; ".join(f"{count} such as {examples[why]!r}: {why}" for why, count in reasons.most_common(4))
    return InputError(f"No column is left to learn from ({summary or 'the table has no others'}).")
