"""`brs.binning.dated` in SQL, for typed dates and those written as 2026-12-31, 20261231 or a month."""

from collections.abc import Sequence
from datetime import date
from itertools import product
from string import ascii_lowercase

from brs.binning.dated import DateColumn, Dated, witness
from brs.binning.recency import ANY, FAR_FUTURE, LATE_DATES, LATE_SHARE, LONG_AGO, SIZES, TOMORROW, Window
from brs.binning.variables import PLACEHOLDERS, Variable
from brs.days import checked_day, days_before_today
from brs.export.cells import is_remark, word_of
from brs.export.dialects import DIGITS, Dialect
from brs.tables.dates import day_number

_UNREADABLE = 10**9  # In place of a day, where NULL already means missing.
# How the dates begin that only Python reads, with 0 for a digit and a hyphen for any separator.
_OTHER_DATES = [
    *map("-".join, product(("0", "00"), ("0", "00"), ("00", "0000"))),
    *map("-".join, product(("0000",), ("0", "00"), ("0", "00"))),
    *("0-0000", "00-0000", "0000-00"),
]
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def dated_text(dialect: Dialect, variable: Dated) -> str:
    """The variable's number as text: NULL if missing, and a word if a date cannot be read."""
    days = {f"day{i}": _day(dialect, column) for i, column in enumerate(variable.dates)}
    if variable.measure == "weekday":
        value = f"CAST(mod(day0 + {3 + 7 * 110_000}, 7) AS INTEGER)"  # Whole weeks keep old dates positive.
    else:
        value = "day1 - day0"
    if variable.measure == "age":
        # It comes first, since DuckDB allows a subquery only there.
        of_table = "(SELECT table_day FROM brs_day)"
        if variable.time and (lead := variable.dates[1].lead):
            greatest, ahead = dialect.greatest, f"{days['day1']} - (SELECT present FROM brs_day)"
            days["day1"] += f" + {greatest}(0, -{greatest}({-lead}, {ahead}))"
        days = {
            "day1": f"coalesce({days['day1']}, {of_table})" if variable.time else of_table,
            "day0": days["day0"],
        }
    unreadable = " OR ".join(f"{day} = {_UNREADABLE}" for day in days)
    return dialect.let(days, f"CASE WHEN {unreadable} THEN 'no date' ELSE CAST({value} AS TEXT) END")


def day_step(dialect: Dialect, variables: Sequence[Variable], table: str, as_of: date | str | None) -> str:
    """Return the step `brs_day`, with the day that rows without a time describe; or "" if none is needed."""
    if not any(isinstance(variable, Dated) and variable.measure == "age" for variable in variables):
        return ""
    back = days_before_today(as_of) if as_of else 0
    present = (
        day_number(date.fromisoformat(checked_day(as_of))) if back is None else f"{dialect.today} - {back}"
    )
    table_day = f"{present} AS table_day" if as_of else _found_day(dialect, witness(variables), table)
    return f"brs_day AS MATERIALIZED (SELECT {present} AS present, {table_day}),\n"


def _found_day(dialect: Dialect, age: Dated | None, table: str) -> str:
    """`Recency.table_day`, with an unreadable day where that refuses."""
    today = dialect.today
    if age is None or age.recency is None:
        return f"{today} AS table_day"
    recency, limit = age.recency, f"{today} + {TOMORROW}"
    after: dict[str, str] = {}  # A count of late dates, and its name.

    def case(window: Window) -> str:
        day = today if window.today else recency.day
        fits = f"latest >= {day} + {window.earliest} AND {today} <= {window.until}"
        if window.latest != ANY:
            count = f"count(CASE WHEN written > {day} + {window.latest} AND written <= {limit} THEN 1 END)"
            fits += f" AND {after.setdefault(count, f'n_after{len(after)}')} <= {window.outliers}"
        return f"WHEN {fits} THEN {day} "

    sizes = "".join(
        f"\nWHEN n >= {least} THEN CASE {''.join(map(case, recency.windows(size)))}ELSE {_UNREADABLE} END"
        for size, least in reversed(list(enumerate(SIZES)))
    )
    runs_past = f"(n_late >= {LATE_SHARE} * n AND n_late >= {LATE_DATES}) OR 2 * n_late > n"
    undated = f" WHERE {_day(dialect, age.dates[1])} IS NULL" if age.time else ""
    days = f"SELECT {_day(dialect, age.dates[0])} AS written FROM {table} AS t{undated}{dialect.fence}"
    counts = (
        f"SELECT count(*) AS n, count(CASE WHEN written > {limit} THEN 1 END) AS n_late, "
        f"{''.join(f'{count} AS {name}, ' for count, name in after.items())}"
        f"max(CASE WHEN written <= {limit} THEN written END) AS latest "
        f"FROM ({days}) AS days WHERE written >= {LONG_AGO} AND written < {FAR_FUTURE}"
    )
    day = f"CASE WHEN {runs_past} THEN {_UNREADABLE}{sizes}\nELSE {today} END"
    return f"{day} AS table_day FROM ({counts}) AS counts"


def _day(dialect: Dialect, column: DateColumn) -> str:
    blanks = [*column.strays, *sorted(PLACEHOLDERS)]
    word = word_of(dialect, dialect.date_text(dialect.column(column.name)), blanks)
    # A column of whole numbers with gaps is often stored as floats.
    unpadded = "rtrim(word, '0')"
    is_padded = f"{dialect.last(unpadded)} = '.' AND {dialect.is_plain('word')}"
    values = {
        "word": word,
        "whole": f"CASE WHEN {is_padded} THEN rtrim({unpadded}, '.') ELSE word END",
        "digits": "CASE WHEN whole LIKE '____-__' THEN replace(whole, '-', '') ELSE whole END",
        "iso": (
            f"CASE WHEN {dialect.is_iso('word')} AND substr(word, 1, 4) <> '0000' THEN substr(word, 1, 10) "
            f"WHEN length(whole) = 8 AND {dialect.is_digits('whole')} AND substr(whole, 1, 1) <> '0' "
            "THEN substr(whole, 1, 4) || '-' || substr(whole, 5, 2) || '-' || substr(whole, 7) "
            f"WHEN length(digits) = 6 AND {dialect.is_digits('digits')} "
            "AND (substr(digits, 1, 2) IN ('19', '20') OR whole = '999912') "
            "THEN substr(digits, 1, 4) || '-' || substr(digits, 5) || '-01' END"
        ),
    }
    listed = dialect.texts(blanks)
    day = (
        f"CASE WHEN word IS NULL OR word IN ({listed}) OR whole IN ({listed}) THEN NULL "
        "WHEN substr(word, 1, 10) = '0000-00-00' THEN NULL "
        f"WHEN word IN ('inf', 'infinity') THEN {day_number(date.max)} "
        f"WHEN word IN ('-inf', '-infinity') THEN {day_number(date.min)} "
        f"WHEN known IS NOT NULL THEN known "
        f"WHEN {_is_stray(dialect, column)} THEN NULL ELSE {_UNREADABLE} END"
    )
    return dialect.let(values | {"known": dialect.day("iso")}, day)


def _is_stray(dialect: Dialect, column: DateColumn) -> str:
    """Whether `word`, which gave no day, is missing. One that Python might read as a date never is."""
    if column.takes != "text":
        return is_remark(dialect, "word") if column.takes == "remarks" else "0 = 1"
    values = {
        "zeroed": dialect.replaced("word", ((digit, "0") for digit in DIGITS[1:])),
        "hyphened": dialect.replaced("zeroed", [(". ", "-"), (".", "-"), ("/", "-")]),
        "mask": f"ltrim(hyphened, '{ascii_lowercase}-, ')",  # Without a weekday.
        "opening": "substr(mask, 1, length(mask) - length(ltrim(mask, '0-')))",
    }
    named = " OR ".join(dialect.contains("word", month) for month in _MONTHS)
    may_be_date = f"(opening IN ({dialect.texts(_OTHER_DATES)}) OR {named})"
    return dialect.let(values, f"iso IS NOT NULL OR {is_remark(dialect, 'word')} OR NOT {may_be_date}")
