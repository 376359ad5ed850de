"""Coding a new table's rows with a model's variables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from brs.arrays import Floats
from brs.binning.calendar import Calendar
from brs.binning.dated import FAR_FUTURE, DateColumn, Dated, days_by_row, is_no_date
from brs.binning.table import Codes
from brs.binning.variables import UNREADABLE, Variable, columns_of
from brs.errors import InputError
from brs.tables.cells import Column, as_text, read_cells
from brs.tables.dates import DateOrder, Spellings, day_of
from brs.tables.numbers import plain_numbers
from brs.tables.source import Block, Source, require_columns


class Coder:
    def __init__(
        self, variables: Sequence[Variable], source: Source, calendar: Calendar | None = None
    ) -> None:
        self.variables = variables
        self._source, self._calendar = source, calendar or Calendar()
        needed = columns_of(variables)
        self.columns = require_columns(needed, source, "the model needs it")
        self._position = {name: i for i, name in enumerate(needed)}
        dated = [variable for variable in variables if isinstance(variable, Dated)]
        self._dates = {column.name: column for variable in dated for column in variable.dates}
        self._aged = [variable.dates[0] for variable in dated if variable.clock]
        self._clock = next((variable.clock for variable in dated if variable.clock), None)
        # Fixed now, so that a pass that runs over midnight counts all its rows from one day.
        self._day = self._clock.now(self._calendar.as_of) if self._clock else 0
        self._shown: dict[str, DateOrder | None] = {}

    def codes(self, block: Block) -> Codes:
        """The block's first columns are `columns`."""
        cells = read_cells(block.columns[: len(self.columns)], self.columns, block.decimal)
        days = {
            name: self._days(dates, cells.column(self._position[name]), block)
            for name, dates in self._dates.items()
        }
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
            unknown[~possible] = [
                not (word in dates.strays or is_no_date(word)) for word in words.filter(unknown).to_pylist()
            ]
            unread[column.word_rows] = unknown[which]
        if unread.any():
            raise InputError(
                f"The column {dates.name!r} held dates in training, but "
                f"{self._cell(dates.name, block, unread.argmax())}. Write it as 2026-12-31, or blank it."
            )
        return days_by_row(column, by_word)

    def _order_of_table(self, name: str) -> DateOrder | None:
        """Where training saw no order, the table's first telling dates decide, whichever block asks."""
        if name not in self._shown:
            blocks = self._source.blocks([self.columns[self._position[name]]])
            words = (read_cells(b.columns, [name], b.decimal).column(0).words for b in blocks)
            orders = (Spellings(own.dictionary).shown_order(name) for own in words if own is not None)
            self._shown[name] = next(filter(None, orders), None)
        return self._shown[name]

    def _refuse_late(self, dates: DateColumn, days: Floats, block: Block) -> None:
        if dates.leeway is None:
            return
        real = days < FAR_FUTURE
        late = real & (days > self._day + dates.leeway)
        n_late, n_real = np.count_nonzero(late), np.count_nonzero(real)
        # A few typing errors are no proof, unless they are most of a very small table.
        if n_late >= max(0.02 * n_real, 3) or (block.first_row == 1 and 2 * n_late > len(block)):
            raise InputError(
                f"Ages of dates would be counted from {day_of(self._day)}, but in {dates.name!r}, "
                f"{self._cell(dates.name, block, late.argmax())}. Give the table's day with --as-of."
            )

    def _cell(self, name: str, block: Block, row: np.integer) -> str:
        value = as_text(block.columns[self._position[name]][row : row + 1], name)[0].as_py()
        return f"{block.place(int(row))} has {value[:80]!r}"
