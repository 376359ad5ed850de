"""Coding a new table's rows with a model's variables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from brs.arrays import Floats
from brs.binning.calendar import Calendar
from brs.binning.dated import FAR_FUTURE, DateColumn, Dated, days_by_row, is_no_date, is_remark
from brs.binning.table import Codes
from brs.binning.variables import UNREADABLE, Variable, columns_of
from brs.errors import InputError
from brs.tables.cells import Column, as_text, read_cells
from brs.tables.dates import DateOrder, Spellings, compact_days, day_number, day_of
from brs.tables.numbers import plain_numbers
from brs.tables.source import Block, Source, match_columns, require_columns


class Coder:
    def __init__(
        self, variables: Sequence[Variable], source: Source, calendar: Calendar | None = None
    ) -> None:
        self.variables = variables
        self._source, self._calendar = source, calendar or Calendar()
        needed = columns_of(variables)
        self._position = {name: i for i, name in enumerate(needed)}
        dated = [variable for variable in variables if isinstance(variable, Dated)]
        self._dates = {column.name: column for variable in dated for column in variable.dates}
        self._time = next((variable.time for variable in dated if variable.time), None)
        self._timed = [variable.columns[0] for variable in dated if variable.time]
        self.columns = self._find(needed)
        self._aged = [variable.dates[0] for variable in dated if variable.clock]
        self._clock = next((variable.clock for variable in dated if variable.clock), None)
        # Fixed now, so that a pass that runs over midnight counts all its rows from one day.
        self._day = self._clock.now(self._calendar.as_of) if self._clock else 0
        self._shown: dict[str, DateOrder | None] = {}
        self._late: dict[str, bool] = {}
        self._oddities: dict[str, str] = {}  # A notice per column of dates.

    def codes(self, block: Block) -> Codes:
        """The block's first columns are `columns`."""
        cells = read_cells(block.columns[: len(self.columns)], self.columns, block.decimal)
        days = {
            name: self._days(dates, cells.column(self._position[name]), block)
            for name, dates in self._dates.items()
        }
        if self._time:
            days[self._time] = self._times(self._time, days, len(block))
        if not self._calendar.as_of:
            for dates in self._aged:
                self._refuse_late(dates, days[dates.name], block)
        codes = np.empty((len(self.variables), len(block)), np.uint16)
        for i, variable in enumerate(self.variables):
            if isinstance(variable, Dated):
                start, *end = (days[name] for name in variable.columns)
                codes[i] = variable.encode_days(start, end[0] if end else self._day)
                continue
            at = self._position[variable.name]
            codes[i] = variable.encode(cells.column(at))
            if at in cells.words and codes[i].max() == UNREADABLE:
                raise InputError(
                    f"The column {variable.name!r} held numbers in training, but "
                    f"{self._cell(variable.name, block, codes[i].argmax())}. "
                    "Correct or blank that value, or give the decimal mark with --decimal."
                )
        return codes

    def notices(self) -> list[str]:
        """What the reader of the scores should know about how values were read."""
        return [*self._clock_notices(), *sorted(self._oddities.values())]

    def _find(self, needed: Sequence[str]) -> list[str]:
        """The table's names for the needed columns. With an as-of day, it may lack the time."""
        time, source, role = self._time, self._source, "the model needs it"
        if time is None or match_columns(needed, source)[self._position[time]]:
            return require_columns(needed, source, role)
        found = require_columns([name for name in needed if name != time], source, role)
        if not self._calendar.as_of:
            raise InputError(
                f"{source.name} has no column {time!r}, from which the model counts the ages of dates. "
                "Add it, or give the table's day with --as-of."
            )
        del self._dates[time]
        found.insert(self._position[time], found[0])  # Never looked at: it keeps the others in their places.
        return found

    def _times(self, time: str, days: dict[str, Floats], n_rows: int) -> Floats:
        """Each row's own time, or else the as-of day."""
        own = days.get(time, np.full(n_rows, np.nan))
        if self._calendar.as_of:
            return np.where(np.isnan(own), day_number(self._calendar.as_of), own)
        if (np.isnan(own) & ~np.isnan([days[name] for name in self._timed]).all(axis=0)).any():
            self._oddities[time] = (
                f"Some rows have no {time!r}, so the ages of their dates count as missing. "
                "Give their day with --as-of."
            )
        return own

    def _clock_notices(self) -> list[str]:
        clock, given = self._clock, self._calendar.as_of
        if clock is None or (given and not clock.inferred):
            return []
        counted = f"Ages of dates are counted from {day_of(self._day)}"
        if given:
            return [
                f"{counted}. Training inferred {day_of(clock.day)} for its table: check that it was right."
            ]
        return [f"{counted} ({day_of(clock.day)} in training). If the table is of another day, give --as-of."]

    def _days(self, dates: DateColumn, column: Column, block: Block) -> Floats:
        strays = pa.array(dates.strays, pa.string())
        unread = np.isfinite(column.numbers) & ~np.isin(column.numbers, plain_numbers(strays))
        unread &= np.isnan(compact_days(column.numbers))
        by_word = np.empty(0)
        if column.words is not None:
            words, which = column.words.dictionary, column.words.indices.to_numpy()
            spellings = Spellings(words)
            style = replace(dates.style, order=self._calendar.order or dates.style.order)
            by_word, possible = spellings.days(style), spellings.possible()
            if not style.order and np.isnan(by_word[possible]).any():
                style = replace(style, order=self._order_of_table(dates.name))
                by_word = spellings.days(style)
            disordered = column.word_rows[(np.isnan(by_word) & possible)[which]]
            if len(disordered):
                why = f"is not {style.order}" if style.order else "may have the day or the month first"
                raise InputError(
                    f"In the column {dates.name!r}, {self._cell(dates.name, block, disordered[0])}, which "
                    f"{why}. Give the table's order with --date-order day-first or month-first."
                )
            unknown = ~possible
            unknown[~possible] = [not self._is_missing(dates, w) for w in words.filter(unknown).to_pylist()]
            unread[column.word_rows] = unknown[which]
        if unread.any():
            raise InputError(
                f"The column {dates.name!r} held dates in training, but "
                f"{self._cell(dates.name, block, unread.argmax())}. Write it as 2026-12-31, or blank it."
            )
        return days_by_row(column, by_word)

    def _is_missing(self, dates: DateColumn, word: str) -> bool:
        if word in dates.strays or is_no_date(word):
            return True
        if not dates.takes_remarks or not is_remark(word):
            return False
        self._oddities[dates.name] = (
            f"{dates.name!r}: values that are not dates, such as {word[:80]!r}, count as missing."
        )
        return True

    def _whole(self, name: str) -> Iterator[tuple[Column, Block]]:
        """A pass of its own over one column, for what must not depend on how the table is cut into blocks."""
        for block in self._source.blocks([self.columns[self._position[name]]]):
            # The column is repeated so that it stands in its usual place.
            placed = replace(block, columns=[block.columns[0]] * (self._position[name] + 1))
            yield read_cells(block.columns, [name], block.decimal).column(0), placed

    def _order_of_table(self, name: str) -> DateOrder | None:
        """Where training saw no order, the table's first telling dates decide, whichever block asks."""
        if name not in self._shown:
            words = (column.words for column, _ in self._whole(name))
            orders = (Spellings(own.dictionary).shown_order(name) for own in words if own is not None)
            self._shown[name] = next(filter(None, orders), None)
        return self._shown[name]

    def _refuse_late(self, dates: DateColumn, days: Floats, block: Block) -> None:
        if dates.leeway is None:
            return
        latest = self._day + dates.leeway

        def tally(own: Floats) -> list[int]:
            real = own[own < FAR_FUTURE]
            return [int((real > latest).sum()), len(real), len(own)]

        n_late, n_real, _ = tally(days)
        if n_late < max(0.02 * n_real, 1):
            return
        if dates.name not in self._late:  # A sorted table has all its few late dates in one block.
            tallies = [tally(self._days(dates, *own)) for own in self._whole(dates.name)]
            n_late, n_real, n_rows = np.sum(tallies, axis=0).tolist()
            # A few typing errors are no proof, unless they are most of a very small table.
            self._late[dates.name] = n_late >= max(0.02 * n_real, 3) or 2 * n_late > n_rows
        if self._late[dates.name]:
            row = ((days > latest) & (days < FAR_FUTURE)).argmax()
            raise InputError(
                f"Ages of dates would be counted from {day_of(self._day)}, but in {dates.name!r}, "
                f"{self._cell(dates.name, block, row)}. Give the table's day with --as-of."
            )

    def _cell(self, name: str, block: Block, row: np.integer) -> str:
        value = as_text(block.columns[self._position[name]][row : row + 1], name)[0].as_py()
        return f"{block.place(int(row))} has {value[:80]!r}"
