"""Coding a new table's rows with a model's variables."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.binning.calendar import Calendar
from brs.binning.dated import COMPACT_BLANKS, DateColumn, Dated, days_by_row, is_no_date, witness
from brs.binning.recency import last_day, real_days, runs_past
from brs.binning.strays import tolerates
from brs.binning.table import Codes
from brs.binning.variables import MISSING, PLACEHOLDERS, UNREADABLE, Numeric, Variable, columns_of
from brs.errors import InputError, cell
from brs.tables.cells import Column, as_text, folded_cells, read_cells
from brs.tables.dates import DateOrder, Spellings, compact_days, day_number, day_of
from brs.tables.numbers import number_text, spelled_numbers
from brs.tables.source import Block, Source, match_columns, require_columns


class Coder:
    """With `lenient`, a value that is no number or date where one is due is missing, and not refused."""

    def __init__(
        self,
        variables: Sequence[Variable],
        source: Source,
        calendar: Calendar | None = None,
        *,
        lenient: bool = False,
    ) -> None:
        self.variables = variables
        self._source, self._calendar, self._lenient = source, calendar or Calendar(), lenient
        dated = [variable for variable in variables if isinstance(variable, Dated)]
        self._dates = {column.name: column for variable in dated for column in variable.dates}
        self._aged = [variable.columns[0] for variable in dated if variable.measure == "age"]
        self._time = next((variable.time for variable in dated if variable.time), None)
        needed = columns_of(variables)
        if self._time and not match_columns(needed, source)[needed.index(self._time)]:
            needed.remove(self._time)
            del self._dates[self._time]
        self.position = {name: i for i, name in enumerate(needed)}
        self.columns = require_columns(needed, source, "the model needs it")  # As the table spells them.
        self._shown: dict[str, DateOrder | None] = {}
        self._oddities: dict[str, str] = {}  # A notice per column.
        self._day: tuple[int, str | None] | None = None
        # Fixed now, so that a pass that runs over midnight keeps to one day.
        self._present = day_number(self._calendar.as_of or date.today())
        self._day_lock = threading.Lock()

    def codes(self, block: Block) -> Codes:
        """The block's first columns are `columns`."""
        cells = read_cells(block.columns[: len(self.columns)], self.columns, block.decimal)
        days = {
            name: self._days(dates, cells.column(self.position[name]), block)
            for name, dates in self._dates.items()
        }
        own_days = self._own_days(days, len(block))
        codes = np.empty((len(self.variables), len(block)), np.uint16)
        for i, variable in enumerate(self.variables):
            if isinstance(variable, Dated):
                end = days[variable.columns[1]] if variable.measure == "gap" else own_days
                codes[i] = variable.encode_days(days[variable.columns[0]], end)
                continue
            codes[i] = self._encode(variable, cells.column(self.position[variable.name]), block)
        return codes

    def notices(self) -> list[str]:
        """What the reader of the scores should know about how values were read."""
        return [*filter(None, [self._day and self._day[1]]), *sorted(self._oddities.values())]

    def _encode(self, variable: Variable, column: Column, block: Block) -> NDArray[np.uint16]:
        codes = variable.encode(column)
        if variable.number_words:
            rows, written = self._written_numbers(variable.name, column, block)
            listed = pc.is_in(written, pa.array(variable.number_words)).to_numpy(False)
            codes[rows[listed]] = variable.encode(Column.of_words(written.filter(listed)))
        if not isinstance(variable, Numeric):
            return codes
        if variable.unit or not column.currencies.isdisjoint(variable.foreign_signs):
            rows, written = self._written_numbers(variable.name, column, block)
            foreign = pc.match_substring_regex(written, f"[{variable.foreign_signs}]").to_numpy(False)
            codes[rows[foreign]] = UNREADABLE
        elif column.words is None:
            return codes
        unit = variable.unit or variable.currency
        held = f"numbers in {unit!r}" if unit else "numbers"
        if column.words is not None:
            missing = column.words.filter(codes[column.word_rows] == MISSING).dictionary_decode().unique()
            if strays := set(missing.to_pylist()) - PLACEHOLDERS:
                self._note(variable.name, held, min(strays))
        if self._lenient:
            codes[codes == UNREADABLE] = MISSING
        elif codes.max(initial=0) == UNREADABLE:
            remedy = "Correct or blank that value, or give the decimal mark with --decimal."
            if variable.currency:
                remedy = "Write it in that currency, blank it, or give the decimal mark with --decimal."
            elif variable.unit:
                remedy = (
                    f"Write it in that unit with the decimal mark {variable.decimal!r}, or as a bare number."
                )
            raise InputError(
                f"The column {variable.name!r} held {held} in training, but "
                f"{self._cell(variable.name, block, codes.argmax())}. {remedy}"
            )
        return codes

    def _written_numbers(self, name: str, column: Column, block: Block) -> tuple[Index, pa.Array]:
        """Return the rows that hold a number, and their text."""
        rows = np.flatnonzero(~np.isnan(column.numbers))
        return rows, folded_cells(as_text(block.columns[self.position[name]], name).take(rows))

    def _note(self, name: str, held: str, word: str) -> None:
        self._oddities[name] = (
            f"{name!r}: values that are not {held}, such as {word[:80]!r}, count as missing."
        )

    def _own_days(self, days: dict[str, Floats], n_rows: int) -> Floats:
        """Return the day from which each row's ages are counted: its time, or else the table's day."""
        own = days[self._time] if self._time in days else np.full(n_rows, np.nan)
        if self._time in days and (lead := self._dates[self._time].lead):
            own = own + np.clip(self._present - own, 0, lead)  # The present period has not got that far.
        undated = np.isnan(own)
        if not any((undated & ~np.isnan(days[name])).any() for name in self._aged):
            return own
        with self._day_lock:
            self._day = self._day or self._table_day()
        return np.where(undated, self._day[0], own)

    def _table_day(self) -> tuple[int, str | None]:
        """Return the day that rows without a time describe, with a notice unless the user gave it."""
        assumed, today = self._calendar.assumed, self._present
        if self._calendar.as_of:
            return self._present, None
        age = witness(self.variables)
        recency = age.recency if age else None
        days = self._undated_days(age.columns[0]) if age else np.empty(0)
        if assumed and not (recency and runs_past(days, day_number(assumed) + recency.margin)):
            return day_number(assumed), None
        day = recency.table_day(days, today) if recency else today
        if day is None:
            assert age and recency
            seems = day_of(last_day(days))
            raise InputError(
                f"{self._source.name} seems to describe {seems}, not today: so its dates in "
                f"{age.columns[0]!r} say. Give its day with --as-of {seems}, or --as-of today."
            )
        rows = f" in rows with no {self._time!r}" if self._time else ""
        why = "today" if day == today else "training's own day, since the table's dates end as training's did"
        return day, (
            f"Ages of dates{rows} are counted from {day_of(day)}, {why}. "
            "If the table is of another day, give --as-of."
        )

    def _undated_days(self, name: str) -> Floats:
        """Return a column's real dates, in all the table's rows that have no time."""
        names = [name, *filter(self._dates.__contains__, [self._time or ""])]
        parts = [np.empty(0)]
        for columns, block in self._whole(names):
            days, *time = (self._days(self._dates[n], c, block) for n, c in zip(names, columns, strict=True))
            parts.append(real_days(days[np.isnan(time[0])] if time else days))
        return np.concatenate(parts)

    def _days(self, dates: DateColumn, column: Column, block: Block) -> Floats:
        strays = pa.array(dates.strays, pa.string())
        unread = np.isfinite(column.numbers) & ~np.isin(column.numbers, spelled_numbers(strays, "."))
        unread &= np.isnan(compact_days(column.numbers))
        if dates.takes == "text" and unread.any():
            self._note(dates.name, "dates", number_text(float(column.numbers[unread.argmax()])))
            unread[:] = False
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
        if unread.any() and not self._lenient:
            raise InputError(
                f"The column {dates.name!r} held dates in training, but "
                f"{self._cell(dates.name, block, unread.argmax())}. Write it as 2026-12-31, or blank it."
            )
        return days_by_row(column, by_word)

    def _is_missing(self, dates: DateColumn, word: str) -> bool:
        if is_no_date(word):
            return True
        is_stray = word in dates.strays or tolerates(dates.takes, word)
        if is_stray and word not in COMPACT_BLANKS:
            self._note(dates.name, "dates", word)
        return is_stray

    def _whole(self, names: Sequence[str]) -> Iterator[tuple[list[Column], Block]]:
        """Read some columns in a pass of their own, for what must not depend on how blocks are cut."""
        for block in self._source.blocks([self.columns[self.position[name]] for name in names]):
            cells = read_cells(block.columns, names, block.decimal)
            found = dict(zip(names, block.columns, strict=True))
            # Each column stands in its usual place, where messages look for a cell.
            placed = replace(block, columns=[found.get(name, block.columns[0]) for name in self.position])
            yield [cells.column(i) for i in range(len(names))], placed

    def _order_of_table(self, name: str) -> DateOrder | None:
        """Where training saw no order, the table's first telling dates decide, whichever block asks."""
        if name not in self._shown:
            words = (column.words for (column,), _ in self._whole([name]))
            orders = (Spellings(own.dictionary).shown_order(name) for own in words if own is not None)
            self._shown[name] = next(filter(None, orders), None)
        return self._shown[name]

    def _cell(self, name: str, block: Block, row: np.integer) -> str:
        value = as_text(block.columns[self.position[name]][row : row + 1], name)[0].as_py()
        return f"{block.place(int(row))} has {cell(value)}"
