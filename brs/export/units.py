"""`brs.binning.units` in SQL: from a cell's text to that of a bare number."""

from brs.binning.units import CLOCKS, SECONDS_PER_DAY, respellings, singular
from brs.binning.variables import Numeric
from brs.export.cells import REFUSED, Coding, is_malformed, number_of, word_of
from brs.export.dialects import DIGITS, Dialect
from brs.export.engines import ArrayDialect
from brs.tables.source import DecimalMark


def without_unit(dialect: Dialect, variable: Numeric, text: str, decimal: DecimalMark | None) -> str:
    """Return the number of a cell that has the variable's unit, and other cells as they are."""
    unit, known = variable.unit, Coding.of(variable).words
    values = {"written": word_of(dialect, text, [*known, f"{unit}s"])}
    respelt = dialect.replaced("written", respellings(unit, variable.decimal))
    values["respelt"] = f"CASE WHEN {dialect.contains('written', singular(unit))} THEN {respelt} END"
    if unit in CLOCKS:
        values["bare"] = _days(dialect, f"written || '{CLOCKS[unit]}'")
    else:
        values["bare"] = number_of(dialect, "respelt", "1 = 1", ".")
    bare = "bare"
    if isinstance(dialect, ArrayDialect):  # Their cells are all text.
        bare = f"replace(CAST(bare AS TEXT), '.', '{decimal or '.'}')"
    other = f"CASE WHEN {is_malformed(dialect, 'respelt')} THEN {REFUSED} ELSE written END"
    return dialect.let(values, f"coalesce({bare}, {other})")


def _days(dialect: Dialect, clock: str) -> str:
    """Return the days in text such as 00:12:50.5, or NULL."""
    values = {
        "rest": f"ltrim({clock}, '{DIGITS}')",
        "hh": f"substr({clock}, 1, length({clock}) - length(rest))",
        "mask": dialect.replaced("rest", ((digit, "0") for digit in DIGITS[1:])),
    }
    masks = dialect.texts([":00:00", *(f":00:00.{'0' * n}" for n in range(10))])
    hours, minutes, seconds = map(dialect.number, ("hh", "substr(rest, 2, 2)", "substr(rest, 5)"))
    days = f"({hours} * 3600 + {minutes} * 60 + {seconds}) / {SECONDS_PER_DAY}"
    return dialect.let(values, f"CASE WHEN length(hh) BETWEEN 1 AND 9 AND mask IN ({masks}) THEN {days} END")
