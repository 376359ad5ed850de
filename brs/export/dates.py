"""`brs.binning.dated` in SQL, for columns of dates and for those written as 2026-12-31 or 20261231."""

from collections.abc import Iterator, Sequence
from datetime import date

from brs.binning.dated import FAR_FUTURE, Clock, DateColumn, Dated
from brs.binning.variables import PLACEHOLDERS, Variable
from brs.export.cells import word_of
from brs.export.dialects import Dialect
from brs.tables.dates import day_number

_UNREADABLE = 10**9  # In place of a day, where NULL already means missing.


def dated_text(dialect: Dialect, variable: Dated, as_of: date | None) -> str:
    """The variable's number as text: NULL if missing, and a word if a date cannot be read."""
    days = {f"day{i}": _day(dialect, column) for i, column in enumerate(variable.dates)}
    if variable.time and as_of:
        days["day1"] = f"coalesce({days['day1']}, {day_number(as_of)})"
    if variable.measure == "weekday":
        value = f"CAST(mod(day0 + {3 + 7 * 110_000}, 7) AS INTEGER)"  # Whole weeks keep old dates positive.
    else:
        value = f"{_today(dialect, variable.clock, as_of) if variable.clock else 'day1'} - day0"
    unreadable = " OR ".join(f"{day} = {_UNREADABLE}" for day in days)
    return dialect.let(days, f"CASE WHEN {unreadable} THEN 'no date' ELSE CAST({value} AS TEXT) END")


def timely(dialect: Dialect, variables: Sequence[Variable], table: str) -> Iterator[str]:
    """Conditions that fail where dates show the table to be of a later day than ages are counted from."""
    for variable in variables:
        if isinstance(variable, Dated) and variable.clock and variable.dates[0].leeway is not None:
            latest = f"{_today(dialect, variable.clock, None)} + {variable.dates[0].leeway}"
            late = f"count(CASE WHEN written > {latest} AND written < {FAR_FUTURE} THEN 1 END)"
            real = f"count(CASE WHEN written < {FAR_FUTURE} THEN 1 END)"
            days = f"SELECT {_day(dialect, variable.dates[0])} AS written FROM {table} AS t{dialect.fence}"
            few = f"({late} < 3 OR 50 * {late} < {real}) AND 2 * {late} <= count(*)"
            yield f"(SELECT {few} FROM ({days}) AS days)"


def _today(dialect: Dialect, clock: Clock, as_of: date | None) -> str:
    return str(clock.now(as_of)) if as_of else f"({dialect.today} - {clock.lag})"


def _day(dialect: Dialect, column: DateColumn) -> str:
    blanks = [*column.strays, *sorted(PLACEHOLDERS)]
    word = word_of(dialect, dialect.as_text(dialect.column(column.name)), blanks)
    # A column of whole numbers with gaps is often stored as floats.
    unpadded = "rtrim(word, '0')"
    is_padded = f"{dialect.last(unpadded)} = '.' AND {dialect.is_plain('word')}"
    values = {
        "word": word,
        "whole": f"CASE WHEN {is_padded} THEN rtrim({unpadded}, '.') ELSE word END",
        "iso": (
            f"CASE WHEN {dialect.is_iso('word')} AND substr(word, 1, 4) <> '0000' THEN substr(word, 1, 10) "
            f"WHEN length(whole) = 8 AND {dialect.is_digits('whole')} AND substr(whole, 1, 1) <> '0' "
            "THEN substr(whole, 1, 4) || '-' || substr(whole, 5, 2) || '-' || substr(whole, 7) END"
        ),
    }
    listed = dialect.texts(blanks)
    day = (
        f"CASE WHEN word IS NULL OR word IN ({listed}) OR whole IN ({listed}) THEN NULL "
        "WHEN substr(word, 1, 10) = '0000-00-00' THEN NULL "
        f"WHEN word IN ('inf', 'infinity') THEN {day_number(date.max)} "
        f"WHEN word IN ('-inf', '-infinity') THEN {day_number(date.min)} "
        f"ELSE coalesce({dialect.day('iso')}, {_UNREADABLE}) END"
    )
    return dialect.let(values, day)
